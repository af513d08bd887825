/* Every copy and fill becomes one of these, which the rules see once. */
#pragma once

#include "cuda/memory/verdict.h"
#include "cuda/operations/operation.h"

/* What the call says an address is. */
enum gc_side { GC_SIDE_NONE, GC_SIDE_DEVICE, GC_SIDE_HOST, GC_SIDE_EITHER };

struct gc_transfer_end {
	enum gc_side side; /* NONE for a CUDA array, a fabric's endpoint, or the source of a fill */
	const char *name;
	uint64_t address;
	uint64_t pitch;
	uint64_t slice_pitch;
	uint64_t column; /* how far `address` is into its row */
};

#define GC_NO_ADDRESS ((struct gc_transfer_end){ .side = GC_SIDE_NONE })

enum { GC_DESTINATION, GC_SOURCE, GC_ENDS };

/* In a range's manner, these take the place of a slot's number. */
enum gc_range_role { GC_COPIED_TO, GC_COPIED_FROM, GC_FILLED, GC_STAGED_FOR };

struct gc_transfer {
	struct gc_transfer_end ends[GC_ENDS];
	uint64_t width; /* in bytes */
	uint64_t height;
	uint64_t depth;
	bool is_fill;
	bool source_read_in_call;	    /* and not in the order of the stream */
	struct gc_access accesses[GC_ENDS]; /* on the full path */
};

GC_INLINE struct gc_transfer gc_linear_transfer(struct gc_transfer_end destination, struct gc_transfer_end source,
						uint64_t size)
{
	return (struct gc_transfer){ { destination, source }, .width = size, .height = 1, .depth = 1 };
}

/* A copy or fill as graph nodes have it. NULL gives an empty one. */
struct gc_transfer gc_transfer_of_fill(const CUDA_MEMSET_NODE_PARAMS *fill);
struct gc_transfer gc_transfer_of_copy(const CUDA_MEMCPY3D *copy);

GC_INLINE bool gc_is_empty_transfer(const struct gc_transfer *transfer)
{
	return !transfer->width || !transfer->height || !transfer->depth;
}

/* From the first byte to the last, or UINT64_MAX if that overflows. */
uint64_t gc_extent_of(const struct gc_transfer *transfer, size_t end);

/* From the records alone. False if they do not settle it, or if the host is going to wait. */
bool gc_describe_transfer_quickly(const struct gc_call *call, CUstream stream, const struct gc_transfer *transfer,
				  struct gc_operation *operation);
/* Host memory is mostly unknown to the driver, which is asked about that only if `thorough`. */
void gc_describe_transfer(struct gc_transfer *transfer, bool thorough);
/* Whether the call for a transfer that has been described returns only when its stream gets there. */
bool gc_transfer_waits(const struct gc_call *call, const struct gc_transfer *transfer);
/* `started` has its stream and stamp. */
struct gc_operation gc_operation_of(struct gc_transfer *transfer, const struct gc_operation *started);
void gc_record_transfer(const struct gc_call *call, struct gc_transfer *transfer, const struct gc_operation *started);

/* The program has asked for SYNC_MEMOPS somewhere, so each copy and fill that is not Async is now taken to wait. */
void gc_transfers_may_wait(void);
