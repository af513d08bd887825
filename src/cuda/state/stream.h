#pragma once

#include "cuda/state/context.h"

enum gc_stream_role { GC_STREAM_CREATED, GC_STREAM_LEGACY, GC_STREAM_PER_THREAD };

struct gc_capture_member {
	struct gc_stream *next;
	struct gc_origin forked;
	CUgraphNode last_node;
};

/* Its object's context is the exact one, green or not, and is never NULL while it lives. */
struct gc_stream {
	struct gc_object object;
	/* For the accepting path, once gc_stream_ran has found it ordinary: its context's root, and its device's. */
	struct gc_context *root; /* NULL before that, and from when it joins a capture */
	const struct gc_address_set *accepted;
	uint8_t ordinal;

	uint8_t role;
	bool non_blocking;
	uint8_t lane;  /* in the order of streams: 1 more than its index, or 0 */
	bool unjoined; /* no other member of its capture has waited for its latest work */
	/* Its count of operations is more than a cache line from the neighbouring records' first words. */
	struct gc_stream_order order;
	struct gc_capture *capture;
	struct gc_capture_member in_capture;
	char *name;
};

struct gc_event {
	struct gc_object object;
	/* Where it was last recorded. */
	struct gc_stream *stream;
	uint64_t stream_serial;
	uint64_t position;
	gc_stamp first_lanes[GC_EVENT_LANES];
	struct gc_clock *clock; /* in their place, once more lanes are in use */
	bool shared;		/* with another process or API, which may record it or wait for it */
};

/* NULL if it was never recorded, or that stream is gone. */
static inline struct gc_stream *gc_event_stream(const struct gc_event *event)
{
	struct gc_stream *stream = event->stream;

	return stream && stream->object.entry.live_kind && stream->object.entry.serial == event->stream_serial ?
		       stream :
		       NULL;
}

GC_INLINE bool gc_is_default_stream(const void *handle)
{
	return (uintptr_t)handle <= (uintptr_t)CU_STREAM_PER_THREAD;
}

GC_INLINE bool gc_is_per_thread_stream(const struct gc_call *call, CUstream handle)
{
	return handle == CU_STREAM_PER_THREAD || (!handle && call->api->per_thread);
}

/* Default streams have records too, under keys made from the thread's current context. */
GC_INLINE uintptr_t gc_stream_key(const struct gc_call *call, CUstream handle)
{
	enum { DEFAULT_STREAM_TAG = 2, THREAD_SHIFT = 48 };

	if (!gc_is_default_stream(handle))
		return (uintptr_t)handle;

	uintptr_t owner = gc_is_per_thread_stream(call, handle) ? call->thread->base.index : 0;
	return ((uintptr_t)call->thread->current + DEFAULT_STREAM_TAG) ^ (owner << THREAD_SHIFT);
}

/* The stream, if work on it needs no more than to be counted. Otherwise NULL. */
GC_INLINE struct gc_stream *gc_ordinary_stream(const struct gc_call *call, CUstream handle)
{
	struct gc_stream *stream = (struct gc_stream *)gc_object_peek(gc_stream_key(call, handle));

	if (gc_unlikely(!stream || stream->object.entry.live_kind != GC_KIND_CUstream || !gc_peek(stream->root) ||
			gc_peek(call->thread->unusual) || !gc_order_is_current(&stream->order)))
		return NULL;
	return stream;
}

/* A kernel, a graph, a copy or a fill has been enqueued. */
void gc_stream_ran(struct gc_stream *stream);

/* Asks the driver what a default or never-seen handle means now. It must not be a destroyed stream. May be NULL. */
GC_COLD struct gc_stream *gc_stream_ask(struct gc_call *call, CUstream handle);
void gc_stream_created(struct gc_call *call, CUstream handle, struct gc_context *context, unsigned flags);
/* What the calling thread passes to the driver for it. */
CUstream gc_stream_handle(const struct gc_stream *stream);
/* Appends such as "a stream", "the stream 'upload'" or "the default stream". */
void gc_say_stream(struct gc_finding *finding, const struct gc_stream *stream);
/* `event` is NULL if it is not known. */
void gc_event_recorded(struct gc_event *event, struct gc_stream *stream);
/* A call without a hook has enqueued something. */
void gc_stream_touched(struct gc_call *call, CUstream handle);

void gc_stream_on_death(struct gc_object *object);
void gc_stream_on_recycle(struct gc_object *object);
void gc_event_on_recycle(struct gc_object *object);
