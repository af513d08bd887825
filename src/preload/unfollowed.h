/* Programs that the loader will not preload gpucheck into. These neither lock nor allocate. */
#pragma once

/* Tells `gpucheck run`, if the program that is about to start is one. `directory` is as for openat. */
void gc_name_if_unfollowed(int directory, const char *path);
/* The same for a name that execvp would look for. */
void gc_name_if_unfollowed_on_path(const char *name);
