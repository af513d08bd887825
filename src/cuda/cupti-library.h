#pragma once

/* A dlopen handle for CUPTI, from the process, the loader's path or a toolkit. NULL if there is none. */
void *gc_open_cupti(void);
