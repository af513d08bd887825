#pragma once

#include "cuda/state/stream.h"

/*
 * Reports a NULL handle, a dead one or one of another kind. Returns whether the driver can safely be asked about it.
 * `name` is the parameter's.
 */
GC_COLD bool gc_usable(struct gc_call *call, enum gc_kind kind, const void *handle, const char *name);

/* Wherever a stream or a context is asked for, NULL and the like stand for a default one. */
GC_INLINE bool gc_is_default(const struct gc_api *api, enum gc_kind kind, const void *handle)
{
	return !api->destroys &&
	       (kind == GC_KIND_CUstream ? gc_is_default_stream(handle) : kind == GC_KIND_CUcontext && !handle);
}

/* gc_usable, with the common case inline. Returns the live record, or NULL, also for a default stream or context. */
GC_INLINE void *gc_use(struct gc_call *call, enum gc_kind kind, const void *handle, const char *name)
{
	if (gc_is_default(call->api, kind, handle))
		return NULL;

	void *object = gc_cached(kind, handle);
	if (gc_likely(object))
		return object;
	return gc_usable(call, kind, handle, name) ? gc_object_find(kind, handle) : NULL;
}

/* The record of any stream, default or adopted. NULL if it is unusable, or there is no current context. */
GC_INLINE struct gc_stream *gc_use_stream(struct gc_call *call, CUstream handle)
{
	struct gc_object *object = gc_object_peek(gc_stream_key(call, handle));

	if (gc_likely(object && object->entry.live_kind == GC_KIND_CUstream))
		return (struct gc_stream *)object;
	return gc_usable(call, GC_KIND_CUstream, handle, "hStream") ? gc_stream_ask(call, handle) : NULL;
}

/* Reports the use of a dead object. `what` leads up to its kind, as in "hStream is". */
void gc_report_dead(struct gc_check *check, const struct gc_object *object, const char *what);
