#pragma once

#include "cuda/memory/verdict.h"

/* After cuIpcGetMemHandle has refused this address. */
void gc_check_refused_export(struct gc_call *call, uint64_t address);

/* For an address at which no live block starts, or that the driver has refused to free. */
GC_COLD void gc_check_free(struct gc_call *call, uint64_t address);

/* What cuTensorMapEncodeTiled and its relatives share, after a refusal. `box` is NULL for the im2col ones. */
struct gc_tensor_map {
	const void *map;
	CUtensorMapDataType type;
	unsigned rank;
	const void *address;
	const cuuint64_t *sizes;
	const cuuint64_t *strides;
	const cuuint32_t *box;
	const cuuint32_t *element_strides;
	CUtensorMapInterleave interleave;
	CUtensorMapSwizzle swizzle;
	CUtensorMapFloatOOBfill fill;
};

void gc_check_refused_tensor_map(struct gc_call *call, const struct gc_tensor_map *map);

/* The notes about what a process leaves behind. */
void gc_check_leftovers(void);
