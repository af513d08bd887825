/* Every copy and fill becomes one of these, which the rules see once. */
#pragma once

#include "cuda/memory/verdict.h"

/* What the call says an address is. */
enum gc_side { GC_SIDE_NONE, GC_SIDE_DEVICE, GC_SIDE_HOST, GC_SIDE_EITHER };

struct gc_access {
	enum gc_side side; /* NONE for a CUDA array, or the source of a fill */
	const char *name;
	uint64_t address;
	uint64_t pitch;
	uint64_t slice_pitch;
	/* Found by gc_check_transfer; NULL for pageable or unknown memory. */
	struct gc_block *allocation;
	struct gc_block *block;
};

struct gc_transfer {
	struct gc_access destination;
	struct gc_access source;
	uint64_t width; /* in bytes */
	uint64_t height;
	uint64_t depth;
	bool source_read_in_call; /* and not in the order of the stream */
};

/* A copy or fill as graph nodes have it. NULL gives an empty one. */
struct gc_transfer gc_transfer_of_fill(const CUDA_MEMSET_NODE_PARAMS *fill);
struct gc_transfer gc_transfer_of_copy(const CUDA_MEMCPY3D *copy);

/* Runs the rules. `stream` is NULL for a graph node. In rules/transfers.c. */
void gc_check_transfer(struct gc_call *call, const struct gc_stream *stream, struct gc_transfer *transfer);
/* Whether those rules pass it on cached state, leaving aside the order of streams. */
bool gc_transfer_passes(struct gc_transfer *transfer);

/* The accepting path: if the rules pass it and counting it is all there is to record, does that and returns true. */
bool gc_accept_transfer(const struct gc_call *call, CUstream stream, struct gc_transfer transfer);

/* Checks, forwards and records transfers that one call makes on a stream. */
void gc_run_transfers(struct gc_call *call, CUstream stream, struct gc_transfer *transfers, size_t count);

/* The program has asked for SYNC_MEMOPS somewhere. From now on, every copy and fill that is not Async is taken to wait.
 */
void gc_transfers_may_wait(void);
