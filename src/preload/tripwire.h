/*
 * Stand-ins for functions whose parameters gpucheck does not know. Each only notes that it was called. A runtime looks
 * up hundreds of entry points and calls a few, so the lookup alone would say little.
 */
#pragma once

#define GC_TRIPWIRE_COUNT 512
#define GC_TRIPWIRE_SIZE 32

#ifndef __ASSEMBLER__
#include "base/compiler.h"

/* What to hand out in place of `target`, or NULL if there are no more. */
void *gc_tripwire_for(const char *name, void *target);
/* The name of one that has been called, or NULL. It takes no lock. */
const char *gc_tripped(void);
#endif
