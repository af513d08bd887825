#include "cuda/rules/handles.h"
#include "cuda/rules/launch-rules.h"

static void check_record(struct gc_call *call, const struct gc_object *event, const struct gc_stream *stream,
			 enum gc_pass pass)
{
	call->check.pass = pass;
	if (event && stream)
		gc_check_event_context(&call->check, event, stream->object.context, "recorded on a stream");
}

static void record(struct gc_call *call, CUevent event_handle, CUstream stream_handle)
{
	struct gc_object *event = gc_use(call, GC_KIND_CUevent, event_handle, "hEvent");
	struct gc_stream *stream = gc_use_stream(call, stream_handle);

	check_record(call, event, stream, GC_PASS_CACHED);
	if (gc_unlikely(call->check.suspect))
		check_record(call, event, stream = gc_stream_ask(call, stream_handle), GC_PASS_CONFIRMED);
	if (!gc_forward(call) && call->result == CUDA_ERROR_INVALID_HANDLE && !call->check.explained)
		check_record(call, event, gc_stream_ask(call, stream_handle), GC_PASS_REFUSED);
}

void hook_cuEventRecord(struct gc_call *call, const struct cuEventRecord_args *args)
{
	record(call, args->hEvent, args->hStream);
}

void hook_cuEventRecordWithFlags(struct gc_call *call, const struct cuEventRecordWithFlags_args *args)
{
	record(call, args->hEvent, args->hStream);
}

void hook_cuEventElapsedTime(struct gc_call *call, const struct cuEventElapsedTime_args *args)
{
	if (gc_forward(call) || call->result != CUDA_ERROR_INVALID_HANDLE || call->check.explained)
		return;

	const struct gc_object *start = gc_object_find(GC_KIND_CUevent, args->hStart);
	const struct gc_object *end = gc_object_find(GC_KIND_CUevent, args->hEnd);
	if (start && end && end->context)
		gc_check_event_context(&call->check, start, end->context, "timed against an event");
}
