/* What a kernel's PTX body says about tensor-core loads and stores on per-thread memory. */
#pragma once

#include "image/kernel-info.h"

/* Whether a local address reaches a wmma load or store through moves, adds and selects. */
bool gc_ptx_matrix_on_local(const struct gc_kernel_info *kernel);
/* Whether it starts with a trap, which is all that nvcc leaves when it can prove such a use. */
bool gc_ptx_is_bare_trap(const struct gc_kernel_info *kernel);
