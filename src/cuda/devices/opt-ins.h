/*
 * cuKernelSetAttribute holds for a whole GPU, which would let an opt-in on one logical device serve them all. So it is
 * remembered for each, and made with cuFuncSetAttribute in that device's contexts.
 */
#pragma once

#include "cuda/headers.h"

/* For a context that has just been made. */
void gc_apply_opt_ins(CUcontext context, CUdevice device);
