/* The context stack is the driver's. After any change to it but the simplest, the thread asks again when it needs to.
 */
#include "cuda/state/context.h"
#include "cuda/operations/transfer.h"
#include "cuda/rules/failure.h"
#include "cuda/state/lifetime.h"
#include "cuda/state/uploads.h"

static void note_flags(unsigned flags)
{
	if (flags & CU_CTX_SYNC_MEMOPS)
		gc_transfers_may_wait();
}

void hook_cuCtxCreate(struct gc_call *call, const struct cuCtxCreate_args *args)
{
	if (!gc_forward(call))
		return;
	note_flags(args->flags);
	gc_context_created(call, *args->pctx, args->dev);
	call->thread->current = *args->pctx;
}

void hook_cuCtxSetFlags(struct gc_call *call, const struct cuCtxSetFlags_args *args)
{
	if (gc_forward(call))
		note_flags(args->flags);
}

void hook_cuDevicePrimaryCtxSetFlags(struct gc_call *call, const struct cuDevicePrimaryCtxSetFlags_args *args)
{
	if (gc_forward(call))
		note_flags(args->flags);
}

void hook_cuCtxSetCurrent(struct gc_call *call, const struct cuCtxSetCurrent_args *args)
{
	if (gc_forward(call))
		call->thread->current = args->ctx;
}

void hook_cuCtxPushCurrent(struct gc_call *call, const struct cuCtxPushCurrent_args *args)
{
	if (gc_forward(call))
		call->thread->current = args->ctx;
}

void hook_cuCtxPopCurrent(struct gc_call *call, const struct cuCtxPopCurrent_args *args)
{
	gc_forward(call);
	call->thread->current = NULL;
	GC_DRIVER(cuCtxGetCurrent)(&call->thread->current);
}

/* A context takes its pinned memory with it, which must then not be read. */
static bool forward_ending(struct gc_call *call)
{
	gc_uploads_forget_all();
	return gc_forward(call);
}

void hook_cuCtxDestroy(struct gc_call *call, const struct cuCtxDestroy_args *args)
{
	if (forward_ending(call))
		gc_faults_rearm();
	call->thread->current = NULL;
}

/* It destroys the context only when its usage count falls to zero. */
void hook_cuCtxDetach(struct gc_call *call, const struct cuCtxDetach_args *args)
{
	struct gc_ref doomed = gc_ref_to(GC_KIND_CUcontext, args->ctx);
	unsigned version;

	if (forward_ending(call) && GC_DRIVER(cuCtxGetApiVersion)(args->ctx, &version) != CUDA_SUCCESS)
		gc_destroyed(call, doomed);
	call->thread->current = NULL;
}

void hook_cuDevicePrimaryCtxRetain(struct gc_call *call, const struct cuDevicePrimaryCtxRetain_args *args)
{
	if (gc_forward(call))
		gc_primary_retained(call, *args->pctx, args->dev);
}

static void empty_primary(struct gc_call *call, CUdevice device)
{
	uint64_t last_serial = gc_objects_last_serial();

	if (forward_ending(call) && gc_primary_emptied(call, device, last_serial))
		gc_faults_rearm();
}

void hook_cuDevicePrimaryCtxRelease(struct gc_call *call, const struct cuDevicePrimaryCtxRelease_args *args)
{
	empty_primary(call, args->dev);
}

void hook_cuDevicePrimaryCtxReset(struct gc_call *call, const struct cuDevicePrimaryCtxReset_args *args)
{
	empty_primary(call, args->dev);
}

#if CUDA_VERSION >= 12040
void hook_cuGreenCtxDestroy(struct gc_call *call, const struct cuGreenCtxDestroy_args *args)
{
	const struct gc_context *green = gc_object_find(GC_KIND_CUgreenCtx, args->hCtx);

	/* It holds a reference to the primary context. */
	empty_primary(call, green ? green->device->ordinal : -1);
}
#endif
