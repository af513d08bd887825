#pragma once

#include "cuda/state/context.h"

enum gc_stream_role { GC_STREAM_CREATED, GC_STREAM_LEGACY, GC_STREAM_PER_THREAD };

/* Its object's context is the exact one, green or not, and is never NULL while it lives. */
struct gc_stream {
	struct gc_object object;
	enum gc_stream_role role;
	bool non_blocking;
};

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

/* Asks the driver what a default or never-seen handle means now. It must not be a destroyed stream. May be NULL. */
struct gc_stream *gc_stream_ask(struct gc_call *call, CUstream handle);
void gc_stream_created(struct gc_call *call, CUstream handle, struct gc_context *context, unsigned flags);
/* Such as "a stream" or "the default stream". */
const char *gc_stream_phrase(const struct gc_stream *stream);
