#include "cuda/state/stream.h"

#include <stdlib.h>

#include "base/lock.h"
#include "cuda/graphs/capture.h"

static struct gc_stream *adopt(uintptr_t key, struct gc_context *context, struct gc_stream draft)
{
	if (!context)
		return NULL;

	struct gc_stream *known = (struct gc_stream *)gc_object_peek(key);
	if (known && known->object.entry.live_kind == GC_KIND_CUstream && known->object.context == context)
		return known;
	draft.object = (struct gc_object){ .entry.kind = GC_KIND_CUstream, .context = context };
	gc_order_start(&draft);

	GC_LOCKED(GC_LOCK_STATE);
	known = gc_object_adopt((const void *)key, &draft.object);
	return known && known->object.context != context ? gc_object_add((const void *)key, &draft.object) : known;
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

	gc_order_start(&draft);

	GC_LOCKED(GC_LOCK_STATE);
	struct gc_stream *stream = gc_object_add(handle, &draft.object);

	/* Left to be adopted, with the driver's word for its context. */
	if (stream && !context)
		gc_object_forget(&stream->object);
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
		event->position = stream->order.enqueued;
	}
	if (stream->capture)
		return;
	if (event && !event->shared)
		gc_order_record(event, stream);
	else
		gc_order_signal_unseen(stream);
}

void gc_stream_ran(struct gc_stream *stream)
{
	struct gc_context *context = stream->object.context;

	gc_device_mark_used(context->device);
	if (gc_peek(stream->root) || stream->capture || gc_options.sync || gc_options.full_origins ||
	    !gc_device_is_usual(context->device))
		return;
	gc_store(stream->accepted, context->device->accepted);
	gc_store(stream->ordinal, context->device->ordinal);
	gc_store(stream->root, context->root);
}

void gc_stream_touched(struct gc_call *call, CUstream handle)
{
	struct gc_stream *stream =
		gc_is_default_stream(handle) ? gc_stream_ask(call, handle) : gc_object_find(GC_KIND_CUstream, handle);

	if (stream && !stream->capture)
		gc_order_enqueue(stream);
}

void gc_stream_on_death(struct gc_object *object)
{
	gc_capture_leave((struct gc_stream *)object);
	gc_order_release((struct gc_stream *)object);
}

void gc_stream_on_recycle(struct gc_object *object)
{
	free(((struct gc_stream *)object)->order.clock);
	free(((struct gc_stream *)object)->name);
}

void gc_event_on_recycle(struct gc_object *object)
{
	free(((struct gc_event *)object)->clock);
}
