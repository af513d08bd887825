/* The calls and graph nodes that make several copies at once. */
#pragma once

#include "cuda/operations/transfer.h"

/* Empty if the call has no list that the driver would read. */
struct gc_batch {
	struct gc_transfer *transfers; /* on the heap */
	size_t count;
};

#if CUDA_VERSION >= 12080
struct gc_copy_list {
	const CUdeviceptr *dsts;
	const CUdeviceptr *srcs;
	const size_t *sizes;
	size_t count;
	const CUmemcpyAttributes *attrs;
	const size_t *attrsIdxs;
	size_t numAttrs;
};

/* The call's parameters and the node's members have these names. */
#define GC_COPY_LIST(from)                                                                                \
	(&(struct gc_copy_list){ (from)->dsts, (from)->srcs, (from)->sizes, (from)->count, (from)->attrs, \
				 (from)->attrsIdxs, (from)->numAttrs })

struct gc_batch gc_batch_of_copies(const struct gc_copy_list *list);
struct gc_batch gc_batch_of_3d_copies(const CUDA_MEMCPY3D_BATCH_OP *copies, size_t count);
struct gc_batch gc_batch_of_decompressions(const CUmemDecompressParams *decompressions, size_t count);
/* `attributes` may be NULL. */
bool gc_reads_source_in_call(const CUmemcpyAttributes *attributes);
#endif

#if CUDA_VERSION >= 13050
struct gc_batch gc_batch_of_fabric_copies(const CUDA_FABRIC_COPY_BATCH_OP *copies, size_t count);
#endif
