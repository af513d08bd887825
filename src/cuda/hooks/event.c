#include "cuda/graphs/capture.h"
#include "cuda/rules/handles.h"
#include "cuda/rules/launch-rules.h"
#include "cuda/state/lifetime.h"

static void create(struct gc_call *call, const CUevent *handle, bool shared)
{
	struct gc_event *event = gc_forward(call) ? gc_created(call, GC_KIND_CUevent, *handle) : NULL;

	if (event)
		event->shared = shared;
}

void hook_cuEventCreate(struct gc_call *call, const struct cuEventCreate_args *args)
{
	create(call, args->phEvent, args->Flags & CU_EVENT_INTERPROCESS);
}

void hook_cuIpcOpenEventHandle(struct gc_call *call, const struct cuIpcOpenEventHandle_args *args)
{
	create(call, args->phEvent, true);
}

void hook_cuEventCreateFromEGLSync(struct gc_call *call, const struct cuEventCreateFromEGLSync_args *args)
{
	create(call, args->phEvent, true);
}

static void check_record(struct gc_call *call, const struct gc_event *event, const struct gc_stream *stream,
			 enum gc_pass pass)
{
	call->check.pass = pass;
	if (event && stream)
		gc_check_event_context(&call->check, &event->object, stream->object.context, "recorded on a stream");
}

static void record(struct gc_call *call, CUevent event_handle, CUstream stream_handle)
{
	struct gc_event *event = gc_use(call, GC_KIND_CUevent, event_handle, "hEvent");
	struct gc_stream *stream = gc_use_stream(call, stream_handle);

	check_record(call, event, stream, GC_PASS_CACHED);
	if (gc_unlikely(call->check.suspect))
		check_record(call, event, stream = gc_stream_ask(call, stream_handle), GC_PASS_CONFIRMED);
	if (gc_likely(gc_forward(call))) {
		if (stream)
			gc_event_recorded(event, stream);
	} else if (call->result == CUDA_ERROR_INVALID_HANDLE && !call->check.explained) {
		check_record(call, event, gc_stream_ask(call, stream_handle), GC_PASS_REFUSED);
	}
}

void hook_cuEventRecord(struct gc_call *call, const struct cuEventRecord_args *args)
{
	record(call, args->hEvent, args->hStream);
}

void hook_cuEventRecordWithFlags(struct gc_call *call, const struct cuEventRecordWithFlags_args *args)
{
	record(call, args->hEvent, args->hStream);
}

void hook_cuStreamWaitEvent(struct gc_call *call, const struct cuStreamWaitEvent_args *args)
{
	struct gc_stream *stream = gc_use_stream(call, args->hStream);
	const struct gc_event *event = gc_use(call, GC_KIND_CUevent, args->hEvent, "hEvent");

	if (!gc_forward(call) || !stream)
		return;
	if (gc_unlikely(gc_load(gc_captures)))
		gc_capture_waited(call, stream, event);
	if (stream->capture)
		return;
	if (event && !event->shared)
		gc_order_wait(stream->lane, &event->signal);
	else
		gc_order_follow_all(stream->lane);
}

void hook_cuEventElapsedTime(struct gc_call *call, const struct cuEventElapsedTime_args *args)
{
	bool succeeded = gc_forward(call);
	const struct gc_event *start = gc_object_find(GC_KIND_CUevent, args->hStart);
	const struct gc_event *end = gc_object_find(GC_KIND_CUevent, args->hEnd);

	if (!start || !end)
		return;
	if (succeeded) {
		gc_order_signal_finished(&start->signal);
		gc_order_signal_finished(&end->signal);
	} else if (call->result == CUDA_ERROR_INVALID_HANDLE && !call->check.explained && end->object.context) {
		gc_check_event_context(&call->check, &start->object, end->object.context, "timed against an event");
	}
}
