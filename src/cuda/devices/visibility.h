/*
 * Which logical devices a process sees. The first process of a job moves CUDA_VISIBLE_DEVICES aside, where it goes on
 * naming the real GPU. From then on that variable picks among the logical devices.
 */
#pragma once

#include "report/options.h"

#define GC_VISIBLE_DEVICES "CUDA_VISIBLE_DEVICES"

/* Does that, unless a parent has. Call it before there are threads. */
void gc_claim_gpu(void);
/* The real GPU, as an entry of CUDA_VISIBLE_DEVICES. */
const char *gc_claimed_gpu(void);
/* The value of that variable that picks every logical device, on the heap. */
char *gc_all_logical_devices(void);
