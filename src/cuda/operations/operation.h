/*
 * A launch, a copy, a fill, a graph's replay and a free are each described as an operation: a stream, a stamp on it,
 * and a list of accesses. The rules about memory and order see only that, and one function records it.
 */
#pragma once

#include "base/lock.h"
#include "cuda/memory/uses.h"
#include "cuda/state/stream.h"

/* The quick path keeps an operation's accesses on the stack, and a launch's history has room for as many words. */
enum { GC_MOST_QUICK_ACCESSES = GC_HISTORY_WORDS };

struct gc_operation {
	struct gc_stream *stream;    /* NULL for a graph's node, for a synchronous free, or if it is not known */
	gc_stamp stamp;		     /* 0 unless it runs on that stream now, as a captured one does not */
	uint32_t lane_number;	     /* the stamp's */
	struct gc_function *kernel;  /* that it launches, or NULL */
	struct gc_executable *graph; /* that it replays, or NULL */
	size_t count;
	struct gc_access *accesses;
	const struct gc_access *upload; /* the pinned source of a copy that the host does not wait for, or NULL */
	bool has_event;			/* attached to the launch */
};

/* The call's stream, if work on it can take the quick path. Otherwise NULL. */
GC_INLINE struct gc_stream *gc_quick_stream(const struct gc_call *call, CUstream handle)
{
	struct gc_stream *stream = (struct gc_stream *)gc_object_peek(gc_stream_key(call, handle));

	return gc_likely(stream && gc_peek(stream->quick_root) && stream->object.entry.live_kind == GC_KIND_CUstream &&
			 !(gc_peek(call->thread->needs_full_path) | gc_locks_held)) ?
		       stream :
		       NULL;
}

/* `stream` may be NULL. */
GC_INLINE void gc_operation_start(struct gc_operation *operation, struct gc_stream *stream, bool is_quick)
{
	operation->stream = stream;
	operation->stamp = is_quick || (stream && !stream->capture) ? gc_order_stamp(stream->lane) : 0;
	operation->lane_number = gc_lane_number(operation->stamp);
}

GC_INLINE struct gc_use gc_use_by(const struct gc_operation *operation, const struct gc_access *access,
				  const struct gc_stack *stack)
{
	return (struct gc_use){ operation->stamp,
				gc_use_target(access->address, access->manner),
				{ .size = operation->kernel ? (uintptr_t)operation->kernel : access->size },
				stack };
}

/* The driver has enqueued it. It must have a stamp. */
void gc_record_operation(const struct gc_call *call, const struct gc_operation *operation, bool is_quick);
