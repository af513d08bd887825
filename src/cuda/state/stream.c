#include "cuda/state/stream.h"

#include <stdlib.h>

#include "base/lock.h"
#include "cuda/callers.h"

/* In place of whatever had the key. Under GC_LOCK_STATE. */
static struct gc_stream *add(uintptr_t key, struct gc_stream *draft)
{
	struct gc_context *context = draft->object.context;
	enum gc_lane_role role = draft->role == GC_STREAM_LEGACY ? GC_LANE_LEGACY : GC_LANE_BLOCKING;

	draft->device_bit = context->device->bit;
	draft->ordinal = context->device->ordinal;
	draft->lane = gc_lane_new(&context->root->order, draft->non_blocking ? GC_LANE_NON_BLOCKING : role);
	return draft->lane ? gc_object_add((const void *)key, &draft->object) : NULL;
}

static struct gc_stream *recorded_in(uintptr_t key, const struct gc_context *context)
{
	struct gc_stream *known = gc_cached(GC_KIND_CUstream, (const void *)key);

	return known && known->object.context == context ? known : NULL;
}

static struct gc_stream *adopt(uintptr_t key, struct gc_context *context, struct gc_stream draft)
{
	struct gc_stream *known = recorded_in(key, context);

	if (known || !context)
		return known;
	draft.object = (struct gc_object){ .entry.kind = GC_KIND_CUstream, .context = context };

	GC_LOCKED(GC_LOCK_STATE);
	known = recorded_in(key, context);
	return known ? known : add(key, &draft);
}

struct gc_stream *gc_stream_ask(struct gc_call *call, CUstream handle)
{
	CUcontext context = NULL;
	unsigned flags = 0;

	if (gc_is_default_stream(handle)) {
		struct gc_context *current = gc_context_ask(call->thread);
		enum gc_stream_role role =
			gc_is_per_thread_stream(call, handle) ? GC_STREAM_PER_THREAD : GC_STREAM_LEGACY;

		return adopt(gc_stream_key(call, handle), current, (struct gc_stream){ .role = role });
	}

	struct gc_stream *known = gc_object_find(GC_KIND_CUstream, handle);
	if (known && known->object.created.api)
		return known;
	if (GC_DRIVER(cuStreamGetCtx)(handle, &context) != CUDA_SUCCESS)
		return NULL;
	GC_DRIVER(cuStreamGetFlags)(handle, &flags);
	return adopt((uintptr_t)handle, gc_context_get(context),
		     (struct gc_stream){ .non_blocking = flags & CU_STREAM_NON_BLOCKING });
}

void gc_stream_created(struct gc_call *call, CUstream handle, struct gc_context *context, unsigned flags)
{
	struct gc_stream draft = {
		.object = { .entry.kind = GC_KIND_CUstream, .context = context, .created = gc_origin_of(call, true) },
		.non_blocking = flags & CU_STREAM_NON_BLOCKING,
	};
	bool is_librarys = gc_made_by_nvidia_library(draft.object.created.stack);
	GC_LOCKED(GC_LOCK_STATE);
	struct gc_stream *stream = context ? add((uintptr_t)handle, &draft) : NULL;
	struct gc_object *stale = stream ? NULL : gc_object_peek((uintptr_t)handle);

	if (stream)
		stream->lane->is_librarys = is_librarys;
	/* Left to be adopted, with the driver's word for its context. */
	if (stale)
		gc_object_forget(stale);
}

CUstream gc_stream_handle(const struct gc_stream *stream)
{
	if (stream->role == GC_STREAM_CREATED)
		return gc_handle_of(&stream->object);
	return stream->role == GC_STREAM_LEGACY ? CU_STREAM_LEGACY : CU_STREAM_PER_THREAD;
}

void gc_say_stream(struct gc_finding *finding, const struct gc_stream *stream)
{
	static const char *const phrases[] = {
		[GC_STREAM_CREATED] = "a stream",
		[GC_STREAM_LEGACY] = "the default stream",
		[GC_STREAM_PER_THREAD] = "the per-thread stream",
	};
	GC_LOCKED(GC_LOCK_STATE);

	if (stream->name)
		gc_say(finding, "the stream '%s'", stream->name);
	else
		gc_say(finding, "%s", phrases[stream->role]);
}

void gc_event_recorded(struct gc_event *event, struct gc_stream *stream)
{
	if (event) {
		event->stream = stream;
		event->stream_serial = stream->object.entry.serial;
		event->captured_nodes = stream->in_capture.node_count;
	}
	if (stream->capture)
		return;
	if (event && !event->shared)
		gc_order_signal(stream->lane, &event->signal);
	else
		gc_order_signal_unseen(stream->lane);
}

void gc_stream_ran(struct gc_stream *stream)
{
	struct gc_context *context = stream->object.context;

	gc_device_mark_used(context->device);
	if (!gc_peek(stream->quick_root) && !stream->capture && !gc_options.sync && !gc_options.guard &&
	    !gc_options.full_origins && gc_device_is_usual(context->device))
		gc_store(stream->quick_root, context->root);
}

void gc_stream_touched(struct gc_call *call, CUstream handle)
{
	struct gc_stream *stream =
		gc_is_default_stream(handle) ? gc_stream_ask(call, handle) : gc_object_find(GC_KIND_CUstream, handle);

	if (stream && !stream->capture)
		gc_order_stamp(stream->lane);
}

struct gc_stream *gc_detached_stream(CUstream handle)
{
	struct gc_stream *stream =
		gc_is_default_stream(handle) ? NULL : (struct gc_stream *)gc_object_at((uintptr_t)handle);

	return stream && stream->object.entry.kind == GC_KIND_CUstream && gc_peek(stream->is_detached) ? stream : NULL;
}

void gc_stream_on_death(struct gc_object *object)
{
	struct gc_stream *stream = (struct gc_stream *)object;

	gc_store(stream->is_detached, object->context->green && !object->context->object.entry.live_kind);
	gc_lane_retire(stream->lane);
}

void gc_stream_on_recycle(struct gc_object *object)
{
	free(((struct gc_stream *)object)->name);
}

void gc_event_on_recycle(struct gc_object *object)
{
	gc_clock_free(&((struct gc_event *)object)->signal.follows);
}
