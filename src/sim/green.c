/* Green contexts: some of a device's multiprocessors, under its primary context. */
#include "sim/sim.h"

#if CUDA_VERSION >= 12040
enum { MULTIPROCESSOR_GROUP = 8 };

static CUresult describe(CUdevResource *resource, CUdevResourceType type, unsigned multiprocessors)
{
	if (!resource || type != CU_DEV_RESOURCE_TYPE_SM)
		return CUDA_ERROR_INVALID_VALUE;
	*resource = (CUdevResource){ .type = type, .sm.smCount = multiprocessors };
	return CUDA_SUCCESS;
}

CUresult sim_cuDeviceGetDevResource(CUdevice ordinal, CUdevResource *resource, CUdevResourceType type)
{
	return sim_device(ordinal) ? describe(resource, type, sim_device(ordinal)->multiprocessors) :
				     CUDA_ERROR_INVALID_DEVICE;
}

CUresult sim_cuCtxGetDevResource(CUcontext handle, CUdevResource *resource, CUdevResourceType type)
{
	const struct sim_context *context = sim_get(SIM_CONTEXT, handle);

	return context ? describe(resource, type, context->multiprocessors) : CUDA_ERROR_INVALID_CONTEXT;
}

static struct sim_context *context_of(CUgreenCtx handle)
{
	const struct sim_context *green = sim_get(SIM_GREEN, handle);

	return green ? green->green : NULL;
}

CUresult sim_cuGreenCtxGetDevResource(CUgreenCtx handle, CUdevResource *resource, CUdevResourceType type)
{
	return sim_cuCtxGetDevResource((CUcontext)context_of(handle), resource, type);
}

CUresult sim_cuDevSmResourceSplitByCount(CUdevResource *groups, unsigned *count, const CUdevResource *input,
					 CUdevResource *remaining, unsigned flags, unsigned least)
{
	unsigned each = (gc_max(least, 1) + MULTIPROCESSOR_GROUP - 1) / MULTIPROCESSOR_GROUP * MULTIPROCESSOR_GROUP;
	unsigned total = input->sm.smCount;

	if (each > total)
		return CUDA_ERROR_INVALID_RESOURCE_CONFIGURATION;
	*count = groups ? gc_min(*count, total / each) : total / each;
	for (unsigned i = 0; groups && i < *count; i++)
		describe(&groups[i], input->type, each);
	describe(remaining, input->type, total - *count * each);
	return CUDA_SUCCESS;
}

/* A description is just its number of multiprocessors. */
CUresult sim_cuDevResourceGenerateDesc(CUdevResourceDesc *description, CUdevResource *resources, unsigned count)
{
	uintptr_t multiprocessors = 0;

	for (unsigned i = 0; i < count; i++)
		multiprocessors += resources[i].sm.smCount;
	*description = (CUdevResourceDesc)multiprocessors;
	return multiprocessors ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult sim_cuGreenCtxCreate(CUgreenCtx *handle, CUdevResourceDesc description, CUdevice ordinal, unsigned flags)
{
	CUcontext primary;

	if (!description || flags != CU_GREEN_CTX_DEFAULT_STREAM)
		return CUDA_ERROR_INVALID_VALUE;
	SIM_TRY(sim_cuDevicePrimaryCtxRetain(&primary, ordinal));

	struct sim_context *green = sim_new(SIM_GREEN, sizeof(*green), NULL, NULL);
	struct sim_context *context = sim_new(SIM_CONTEXT, sizeof(*context), NULL, &green->object);
	context->object.has_children = true;
	context->device = sim_device(ordinal);
	context->root = (struct sim_context *)primary;
	context->multiprocessors = (int)(uintptr_t)description;
	context->active = true;
	context->green = green;
	green->green = context;
	*handle = (CUgreenCtx)green;
	return CUDA_SUCCESS;
}

CUresult sim_cuGreenCtxDestroy(CUgreenCtx handle)
{
	const struct sim_context *context = context_of(handle);

	if (!context)
		return CUDA_ERROR_INVALID_CONTEXT;
	SIM_FOREACH(struct sim_stream, stream, SIM_STREAM)
		if (stream->object.context == context && !stream->is_legacy && !stream->owning_thread) {
			sim_capture_leave(stream);
			stream->is_detached = true;
			stream->object.context = NULL;
		}
	sim_delete(&context->green->object);
	return sim_cuDevicePrimaryCtxRelease(context->device->ordinal);
}

CUresult sim_cuCtxFromGreenCtx(CUcontext *context, CUgreenCtx handle)
{
	*context = (CUcontext)context_of(handle);
	return *context ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult sim_cuGreenCtxStreamCreate(CUstream *stream, CUgreenCtx handle, unsigned flags, int priority)
{
	if (!(flags & CU_STREAM_NON_BLOCKING))
		return CUDA_ERROR_INVALID_VALUE;
	SIM_TRY(sim_cuCtxPushCurrent((CUcontext)context_of(handle)));

	CUresult result = sim_cuStreamCreateWithPriority(stream, flags, priority);
	sim_cuCtxPopCurrent(NULL);
	return result;
}

CUresult sim_cuGreenCtxRecordEvent(CUgreenCtx handle, CUevent event)
{
	return context_of(handle) ? sim_record_after(context_of(handle), event) : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult sim_cuStreamGetGreenCtx(CUstream handle, CUgreenCtx *green)
{
	struct sim_stream *stream;

	SIM_TRY(sim_stream(handle, &stream));
	*green = (CUgreenCtx)stream->object.context->green;
	return CUDA_SUCCESS;
}
#endif
