/*
 * Puts the kernel on a stream, and keeps track of what follows its launches. state/order.h is only read for that: a
 * launch of gpucheck's own must not open a lane. All of this needs the lock of the queue's context.
 */
#pragma once

#include "cuda/graphs/capture.h"
#include "cuda/guard/context.h"

/* One launch. */
struct gc_mark {
	struct gc_queue *queue; /* NULL for none, or for one that is over */
	uint64_t ticket;
	gc_stamp stamp; /* that an operation of the program's would have had; 0 in a capture or on gpucheck's stream */
};

/* 0 unless it is being captured. `stream` may be NULL. */
static inline uint64_t gc_capture_number(const struct gc_stream *stream)
{
	const struct gc_capture *capture = stream ? gc_peek(stream->capture) : NULL;

	return capture ? capture->id + 1 : 0;
}

/* As gc_order_stamp, without opening the lane. 0 for NULL. */
gc_stamp gc_next_stamp(const struct gc_lane *lane);

/* The queue for the stream as it is now, capturing or not. May be NULL. */
struct gc_queue *gc_queue_of(struct gc_guarded_context *context, const struct gc_stream *stream);
/* The next of the context's queues on the program's streams, or the first for NULL. */
struct gc_queue *gc_queue_next(const struct gc_guarded_context *context, const struct gc_queue *queue);
/* Whether the calling thread can launch on it now. */
bool gc_queue_is_usable(const struct gc_queue *queue);
void gc_queues_free(struct gc_guarded_context *context);

/* The mark has no queue if the driver refused. */
struct gc_mark gc_queue_launch(struct gc_queue *queue, const struct gc_guard_job *job, unsigned blocks);

/* Whether the next work in `lane`, or for NULL on gpucheck's own stream, is sure to come after that launch. */
bool gc_mark_precedes(struct gc_mark mark, const struct gc_lane *lane);
/* Sees to it that it does. Both have to be in the same capture, or in none. */
void gc_mark_follow(struct gc_mark mark, const struct gc_lane *lane, CUstream stream);

/* Waits for gpucheck's own stream. This one takes the lock itself, and lets go of it meanwhile. */
void gc_wait_for_own_queue(struct gc_guarded_context *context);
