#include <stdlib.h>

#include "sim/sim.h"

static CUresult get_event(CUevent handle, struct sim_event **event)
{
	*event = sim_get(SIM_EVENT, handle);
	return *event ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

static void release_event(struct sim_object *object)
{
	free(((struct sim_event *)object)->dependencies.items);
}

CUresult sim_cuEventCreate(CUevent *handle, unsigned flags)
{
	struct sim_context *context;

	SIM_TRY(sim_current(&context));

	struct sim_event *event = sim_new(SIM_EVENT, sizeof(*event), context->root, NULL);
	event->object.release = release_event;
	event->flags = flags;
	*handle = (CUevent)event;
	return CUDA_SUCCESS;
}

CUresult sim_cuEventDestroy(CUevent handle)
{
	struct sim_event *event;

	SIM_TRY(get_event(handle, &event));
	sim_delete(&event->object);
	return CUDA_SUCCESS;
}

CUresult sim_cuEventRecordWithFlags(CUevent handle, CUstream stream_handle, unsigned flags)
{
	struct sim_event *event;
	struct sim_stream *stream;

	SIM_TRY(get_event(handle, &event));
	SIM_TRY(sim_stream(stream_handle, &stream));
	if (event->object.context != stream->object.context->root)
		return CUDA_ERROR_INVALID_HANDLE;
	event->recorded = true;
	sim_capture_record_event(stream, event);
	return CUDA_SUCCESS;
}

CUresult sim_cuEventRecord(CUevent handle, CUstream stream)
{
	return sim_cuEventRecordWithFlags(handle, stream, 0);
}

CUresult sim_cuStreamWaitEvent(CUstream stream_handle, CUevent handle, unsigned flags)
{
	struct sim_event *event;
	struct sim_stream *stream;

	SIM_TRY(get_event(handle, &event));
	SIM_TRY(sim_stream(stream_handle, &stream));
	return sim_capture_wait_event(stream, event);
}

CUresult sim_record_after(const struct sim_context *context, CUevent handle)
{
	struct sim_event *event;

	SIM_TRY(get_event(handle, &event));
	if (event->object.context != context->root)
		return CUDA_ERROR_INVALID_HANDLE;
	SIM_TRY(sim_capture_allows_wait(context, NULL));
	event->recorded = true;
	return CUDA_SUCCESS;
}

#if CUDA_VERSION >= 12050
CUresult sim_cuCtxRecordEvent(CUcontext handle, CUevent event)
{
	struct sim_context *context;

	SIM_TRY(sim_given_or_current(handle, &context));
	return sim_record_after(context, event);
}
#endif

CUresult sim_cuEventSynchronize(CUevent handle)
{
	struct sim_event *event;

	SIM_TRY(get_event(handle, &event));
	SIM_TRY(sim_capture_allows_query(event));
	return sim_wait(event->object.context);
}

CUresult sim_cuEventQuery(CUevent handle)
{
	return sim_cuEventSynchronize(handle);
}

CUresult sim_cuEventElapsedTime(float *milliseconds, CUevent start_handle, CUevent end_handle)
{
	struct sim_event *start;
	struct sim_event *end;

	SIM_TRY(get_event(start_handle, &start));
	SIM_TRY(get_event(end_handle, &end));
	if (!start->recorded || !end->recorded || ((start->flags | end->flags) & CU_EVENT_DISABLE_TIMING) ||
	    start->object.context != end->object.context)
		return CUDA_ERROR_INVALID_HANDLE;
	*milliseconds = 0;
	return CUDA_SUCCESS;
}
