/*
 * What is ordered before what, as vector clocks. Only streams that touch memory whose order matters get a lane, so
 * other programs pay nothing. Wherever the model is inexact it assumes more order, never less: streams beyond the
 * number of lanes share them, and a wait on any host thread counts for all.
 */
#pragma once

#include "report/coverage.h"

enum { GC_LANES = 32, GC_EVENT_LANES = 8 };

struct gc_context;
struct gc_event;
struct gc_stream;

/* One operation: its place in its lane, times GC_LANES, plus the lane. 0 is before everything. */
typedef uint64_t gc_stamp;

/* The latest stamp in each lane that comes before some point. */
struct gc_clock {
	gc_stamp lanes[GC_LANES];
};

/* What one side of the legacy stream's implicit ordering has to wait for. */
struct gc_barrier {
	uint64_t version;
	struct gc_clock clock;
};

struct gc_context_order {
	struct gc_barrier for_legacy;
	struct gc_barrier for_blocking;
	struct gc_clock everything;
	uint64_t synced_at; /* gc_ticks just after the host last waited for all of it */
};

struct gc_stream_order {
	const struct gc_barrier *barrier;
	uint64_t barrier_version;
	/* Counts of its operations, to tell which launches a fault may have come from. */
	uint64_t enqueued;
	uint64_t finished;
	struct gc_clock *clock; /* NULL while nothing precedes it */
};

/* Counts frees and waits for whole contexts, so that a past launch can be placed among them. */
extern uint64_t gc_ticks;

static inline uint64_t gc_tick(void)
{
	return __atomic_add_fetch(&gc_ticks, 1, __ATOMIC_RELAXED);
}

/* For a new stream's draft, once its context, role and flags are set. */
void gc_order_start(struct gc_stream *stream);
/* Under GC_LOCK_STATE. */
void gc_order_release(struct gc_stream *stream);

/* Whether an operation can be enqueued without gc_order_enqueue having anything to do but count it. */
GC_INLINE bool gc_order_is_current(const struct gc_stream_order *order)
{
	return gc_peek(order->barrier_version) == gc_peek(order->barrier->version);
}

/* Returns its position. Threads that share a stream may lose a count, which at worst misleads a guess. */
GC_INLINE uint64_t gc_order_count(struct gc_stream_order *order)
{
	gc_count(order->enqueued);
	return gc_peek(order->enqueued);
}

/* An operation is enqueued. These calls are for streams that are not being captured. */
void gc_order_enqueue(struct gc_stream *stream);
/* The stamp of the operation just enqueued. */
GC_OUT_OF_LINE gc_stamp gc_order_stamp(struct gc_stream *stream);
/* Whether it comes before what is next enqueued on `stream`, or for NULL, whether the host has waited for it. */
bool gc_order_precedes(gc_stamp stamp, const struct gc_stream *stream);

void gc_order_record(struct gc_event *event, struct gc_stream *stream);
void gc_order_wait(struct gc_stream *stream, const struct gc_event *event);
/* The stream waits for something unseen, which may follow anything enqueued so far or, if `even_later`, ever. */
GC_OUT_OF_LINE void gc_order_wait_unseen(struct gc_stream *stream, bool even_later);
/* The stream signals something unseen, which anything may follow. */
GC_OUT_OF_LINE void gc_order_signal_unseen(struct gc_stream *stream);

/* Anything may follow what has been enqueued in the context, which may be NULL. */
void gc_order_context_barrier(const struct gc_context *context);

/* The host has waited for these. */
void gc_order_stream_done(struct gc_stream *stream);
void gc_order_event_done(const struct gc_event *event);
void gc_order_context_done(struct gc_context *context);

/* Raises `*slot` to `stamp`. Returns whether that changed it. */
bool gc_stamp_raise(gc_stamp *slot, gc_stamp stamp);
/* The clock at `*slot`, made on first need. NULL for lack of memory. */
struct gc_clock *gc_clock_at(struct gc_clock **slot);
