#pragma once

#include "cuda/state/context.h"

enum gc_stream_role { GC_STREAM_CREATED, GC_STREAM_LEGACY, GC_STREAM_PER_THREAD };

struct gc_capture_member {
	struct gc_stream *next;
	struct gc_origin forked;
	CUgraphNode last_node;
	uint64_t node_count;
};

/* Its object's context is the exact one, green or not, and is never NULL while it lives. Nor is its lane. */
struct gc_stream {
	struct gc_object object;
	/* Its context's root, if its work can take the quick path: from its first, and until it joins a capture. */
	struct gc_context *quick_root;
	struct gc_lane *lane;
	uint64_t device_bit;
	uint8_t ordinal;

	uint8_t role;
	bool non_blocking;
	bool is_detached; /* dead with its green context, and yet to be destroyed by the program */
	bool unjoined;	  /* no other member of its capture has waited for its latest work */
	struct gc_capture *capture;
	struct gc_capture_member in_capture;
	char *name;
};

struct gc_event {
	struct gc_object object;
	struct gc_signal signal;
	/* Where it was last recorded. */
	struct gc_stream *stream;
	uint64_t stream_serial;
	uint64_t captured_nodes; /* that stream's count at the time */
	bool shared;		 /* with another process or API, which may record it or wait for it */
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

/* The record of a stream that `is_detached`, or NULL. */
struct gc_stream *gc_detached_stream(CUstream handle);

void gc_stream_on_death(struct gc_object *object);
void gc_stream_on_recycle(struct gc_object *object);
void gc_event_on_recycle(struct gc_object *object);
