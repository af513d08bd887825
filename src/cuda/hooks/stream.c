#include "cuda/state/stream.h"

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
