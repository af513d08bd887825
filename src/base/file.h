#pragma once

#include "base/compiler.h"

/* A whole file on the heap, with a NUL after it. NULL with errno set, to EFBIG if it is longer than `limit`. */
char *gc_read_file(const char *path, size_t limit, size_t *size);
/* False with errno set. */
bool gc_write_all(int fd, const char *bytes, size_t size);
/* Like mkdir -p. False with errno set. */
bool gc_make_directories(const char *path);
/* `path` against the current directory, on the heap. */
char *gc_absolute_path(const char *path);
