#pragma once

#include "base/compiler.h"

typedef void *gc_dlsym_function(void *handle, const char *name);

/* The C library's dlsym, past any other hook. RTLD_NEXT means after gpucheck. */
void *gc_libc_dlsym(void *handle, const char *name);

/* For dlsym-entry.S: the function to jump to in place of dlsym. Takes no lock and allocates nothing. */
gc_dlsym_function *gc_route_dlsym(void *handle, const char *name);
