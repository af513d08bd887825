/* The context stack is the driver's. After any change to it but the simplest, the thread asks again when it needs to.
 */
#include "cuda/state/context.h"

#include "cuda/rules/failure.h"
#include "cuda/state/lifetime.h"

void hook_cuCtxCreate(struct gc_call *call, const struct cuCtxCreate_args *args)
{
	if (!gc_forward(call))
		return;
	gc_context_created(call, *args->pctx, args->dev);
	call->thread->current = *args->pctx;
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

void hook_cuCtxDestroy(struct gc_call *call, const struct cuCtxDestroy_args *args)
{
	if (gc_forward(call))
		gc_faults_rearm();
	call->thread->current = NULL;
}

/* It destroys the context only when its usage count falls to zero. */
void hook_cuCtxDetach(struct gc_call *call, const struct cuCtxDetach_args *args)
{
	struct gc_ref doomed = gc_ref_to(GC_KIND_CUcontext, args->ctx);
	unsigned version;

	if (gc_forward(call) && GC_DRIVER(cuCtxGetApiVersion)(args->ctx, &version) != CUDA_SUCCESS)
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

	if (gc_forward(call) && gc_primary_emptied(call, device, last_serial))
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

void hook_cuGreenCtxCreate(struct gc_call *call, const struct cuGreenCtxCreate_args *args)
{
	if (gc_forward(call))
		gc_green_created(call, *args->phCtx, args->dev);
}

void hook_cuCtxFromGreenCtx(struct gc_call *call, const struct cuCtxFromGreenCtx_args *args)
{
	if (gc_forward(call))
		gc_green_converted(call, *args->pContext, args->hCtx);
}
