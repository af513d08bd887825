#pragma once

#include "cuda/graphs/executable.h"

/* Whether a copy or fill in the context `root` is a use to record. Freeing pinned memory waits for its own context
 * only. */
GC_INLINE bool gc_copy_needs_order(const struct gc_block *allocation, const struct gc_context *root)
{
	return allocation && (allocation->kind == GC_MEMORY_STREAM_ORDERED ||
			      (gc_is_host_memory(allocation) && allocation->context != root));
}

void gc_check_launch_order(struct gc_check *check, const struct gc_cuda_launch *launch, struct gc_slot slot,
			   const struct gc_place *place);
void gc_check_transfer_order(struct gc_check *check, const struct gc_stream *stream, const char *name,
			     const struct gc_block *allocation);
/* Looks at its memory only at the first replay since it was changed. */
void gc_check_replay_order(struct gc_check *check, const struct gc_stream *stream, struct gc_executable *executable);
/* `stream` is NULL for a synchronous call. */
void gc_check_free_order(struct gc_check *check, const struct gc_stream *stream, const struct gc_block *allocation);

/* The operation with this stamp uses `allocation`. `kernel` is NULL for a copy or fill. */
void gc_record_use(struct gc_block *allocation, const struct gc_stream *stream, gc_stamp stamp,
		   const struct gc_function *kernel);

/* Whether `address` is the end of a block that another pointer argument is in, as with (begin, end). */
bool gc_ends_another_argument(const struct gc_cuda_launch *launch, uint64_t address);
