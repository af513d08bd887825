/* Since CUDA 12.9 the driver keeps a log, in which it explains many failures. */
#pragma once

#include "cuda/headers.h"

/* What it says of the failure that `api` has just had, on the heap. NULL if it has nothing that is surely about that.
 */
char *gc_driver_log_about(const char *api, CUresult result);
/* Leaves out all that is there so far. Loading code can succeed and still leave complaints. */
void gc_driver_log_skip(void);
