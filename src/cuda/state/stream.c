#include "cuda/state/stream.h"

#include "base/lock.h"

static struct gc_stream *adopt(uintptr_t key, struct gc_context *context, struct gc_stream draft)
{
	if (!context)
		return NULL;

	struct gc_stream *known = (struct gc_stream *)gc_object_peek(key);
	if (known && known->object.live_kind == GC_KIND_CUstream && known->object.context == context)
		return known;
	draft.object = (struct gc_object){ .kind = GC_KIND_CUstream, .context = context };

	GC_LOCKED(GC_LOCK_STATE);
	known = gc_object_adopt((const void *)key, &draft.object);
	if (known)
		known->object.context = context;
	return known;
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
		.object = { .kind = GC_KIND_CUstream, .context = context, .created = gc_origin_of(call, true) },
		.non_blocking = flags & CU_STREAM_NON_BLOCKING,
	};
	GC_LOCKED(GC_LOCK_STATE);
	struct gc_stream *stream = gc_object_add(handle, &draft.object);

	/* Left to be adopted, with the driver's word for its context. */
	if (stream && !context)
		gc_object_forget(&stream->object);
}

const char *gc_stream_phrase(const struct gc_stream *stream)
{
	static const char *const phrases[] = {
		[GC_STREAM_CREATED] = "a stream",
		[GC_STREAM_LEGACY] = "the default stream",
		[GC_STREAM_PER_THREAD] = "the per-thread stream",
	};

	return phrases[stream->role];
}
