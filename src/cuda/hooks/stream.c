#include "base/lock.h"
#include "cuda/rules/handles.h"

void hook_cuStreamCreate(struct gc_call *call, const struct cuStreamCreate_args *args)
{
	if (gc_forward(call))
		gc_stream_created(call, *args->phStream, gc_context_ask(call->thread), args->Flags);
}

void hook_cuStreamCreateWithPriority(struct gc_call *call, const struct cuStreamCreateWithPriority_args *args)
{
	if (gc_forward(call))
		gc_stream_created(call, *args->phStream, gc_context_ask(call->thread), args->flags);
}

/* Since CUDA 13.1, a stream outlives its green context for the sake of this one call. */
void hook_cuStreamDestroy(struct gc_call *call, const struct cuStreamDestroy_args *args)
{
	struct gc_stream *detached = gc_detached_stream(args->hStream);
	uint64_t serial = detached ? detached->object.entry.serial : 0;
	bool succeeded = gc_forward(call);

	if (!detached)
		return;
	if (!succeeded) {
		gc_report_dead(&call->check, &detached->object, "hStream is");
		return;
	}

	struct gc_origin origin = gc_origin_of(call, true);
	GC_LOCKED(GC_LOCK_STATE);
	if (detached->object.entry.serial == serial) {
		gc_store(detached->is_detached, false);
		detached->object.destroyed = origin;
	}
}
