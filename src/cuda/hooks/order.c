/* Calls that wait, and calls that order streams in ways that cannot be followed. */
#include "cuda/rules/handles.h"
#include "cuda/rules/launch-rules.h"

/* The stream, if the call succeeds and is not being captured. */
static struct gc_stream *forward_on(struct gc_call *call, CUstream handle)
{
	struct gc_stream *stream = gc_forward(call) ? gc_use_stream(call, handle) : NULL;

	return stream && !stream->capture ? stream : NULL;
}

static void wait_for_stream(struct gc_call *call, CUstream handle)
{
	struct gc_stream *stream = forward_on(call, handle);

	if (stream)
		gc_order_lane_finished(stream->lane);
}

void hook_cuStreamSynchronize(struct gc_call *call, const struct cuStreamSynchronize_args *args)
{
	wait_for_stream(call, args->hStream);
}

void hook_cuStreamQuery(struct gc_call *call, const struct cuStreamQuery_args *args)
{
	wait_for_stream(call, args->hStream);
}

/* Every stream of a context waiting for an event is taken as the host doing so. */
static void wait_for_event(struct gc_call *call, CUevent handle)
{
	const struct gc_event *event = gc_forward(call) ? gc_object_find(GC_KIND_CUevent, handle) : NULL;

	if (event)
		gc_order_signal_finished(&event->signal);
}

void hook_cuEventSynchronize(struct gc_call *call, const struct cuEventSynchronize_args *args)
{
	wait_for_event(call, args->hEvent);
}

void hook_cuEventQuery(struct gc_call *call, const struct cuEventQuery_args *args)
{
	wait_for_event(call, args->hEvent);
}

#if CUDA_VERSION >= 12050
void hook_cuCtxWaitEvent(struct gc_call *call, const struct cuCtxWaitEvent_args *args)
{
	wait_for_event(call, args->hEvent);
}
#endif

#if CUDA_VERSION >= 12040
void hook_cuGreenCtxWaitEvent(struct gc_call *call, const struct cuGreenCtxWaitEvent_args *args)
{
	wait_for_event(call, args->hEvent);
}
#endif

static struct gc_context *given_or_current(struct gc_call *call, enum gc_kind kind, const void *handle)
{
	return handle ? gc_object_find(kind, handle) : gc_context_ask(call->thread);
}

static bool wait_for_context(struct gc_call *call, enum gc_kind kind, const void *handle)
{
	struct gc_context *context = gc_forward(call) ? given_or_current(call, kind, handle) : NULL;

	if (context)
		gc_order_context_finished(&context->root->order);
	return call->result == CUDA_SUCCESS;
}

void hook_cuCtxSynchronize(struct gc_call *call, const struct cuCtxSynchronize_args *args)
{
	wait_for_context(call, GC_KIND_CUcontext, args->ctx);
}

#if CUDA_VERSION >= 12040
/* An event that is recorded after all of a context's work is taken as the host waiting for that. */
static void record_after_context(struct gc_call *call, enum gc_kind kind, const void *handle, CUevent event_handle)
{
	if (wait_for_context(call, kind, handle) || call->result != CUDA_ERROR_INVALID_HANDLE || call->check.explained)
		return;

	const struct gc_context *context = given_or_current(call, kind, handle);
	const struct gc_object *event = gc_object_find(GC_KIND_CUevent, event_handle);
	call->check.pass = GC_PASS_REFUSED;
	if (context && event)
		gc_check_event_context(&call->check, event, context, "recorded after the work");
}

void hook_cuGreenCtxRecordEvent(struct gc_call *call, const struct cuGreenCtxRecordEvent_args *args)
{
	record_after_context(call, GC_KIND_CUgreenCtx, args->hCtx, args->hEvent);
}
#endif

#if CUDA_VERSION >= 12050
void hook_cuCtxRecordEvent(struct gc_call *call, const struct cuCtxRecordEvent_args *args)
{
	record_after_context(call, GC_KIND_CUcontext, args->hCtx, args->hEvent);
}
#endif

enum unseen { SIGNALS = 1, WAITS_FOR_EARLIER = 2, WAITS_FOR_ANY = 4 };

/* Before the driver has the call, since what it signals can wake another thread before it returns. */
static void order_unseen(struct gc_call *call, CUstream handle, unsigned how)
{
	struct gc_stream *stream = call->check.explained ? NULL : gc_use_stream(call, handle);

	if (stream && !stream->capture) {
		if (how & SIGNALS)
			gc_order_signal_unseen(stream->lane);
		if (how & WAITS_FOR_EARLIER)
			gc_order_follow_all(stream->lane);
		if (how & WAITS_FOR_ANY)
			gc_order_wait_unseen(stream->lane);
	}
	gc_forward(call);
}

/* A host function can wake a thread, and can wait for one. */
void hook_cuLaunchHostFunc(struct gc_call *call, const struct cuLaunchHostFunc_args *args)
{
	order_unseen(call, args->hStream, SIGNALS | WAITS_FOR_EARLIER);
}

void hook_cuStreamAddCallback(struct gc_call *call, const struct cuStreamAddCallback_args *args)
{
	order_unseen(call, args->hStream, SIGNALS | WAITS_FOR_EARLIER);
}

void hook_cuStreamWriteValue32(struct gc_call *call, const struct cuStreamWriteValue32_args *args)
{
	order_unseen(call, args->stream, SIGNALS);
}

void hook_cuStreamWriteValue64(struct gc_call *call, const struct cuStreamWriteValue64_args *args)
{
	order_unseen(call, args->stream, SIGNALS);
}

void hook_cuSignalExternalSemaphoresAsync(struct gc_call *call, const struct cuSignalExternalSemaphoresAsync_args *args)
{
	order_unseen(call, args->stream, SIGNALS);
}

/* The graphics API's later work follows the stream's, and a stream that maps the resource again follows that. */
void hook_cuGraphicsUnmapResources(struct gc_call *call, const struct cuGraphicsUnmapResources_args *args)
{
	order_unseen(call, args->hStream, SIGNALS);
}

void hook_cuGLUnmapBufferObjectAsync(struct gc_call *call, const struct cuGLUnmapBufferObjectAsync_args *args)
{
	order_unseen(call, args->hStream, SIGNALS);
}

void hook_cuStreamWaitValue32(struct gc_call *call, const struct cuStreamWaitValue32_args *args)
{
	order_unseen(call, args->stream, WAITS_FOR_ANY);
}

void hook_cuStreamWaitValue64(struct gc_call *call, const struct cuStreamWaitValue64_args *args)
{
	order_unseen(call, args->stream, WAITS_FOR_ANY);
}

void hook_cuWaitExternalSemaphoresAsync(struct gc_call *call, const struct cuWaitExternalSemaphoresAsync_args *args)
{
	order_unseen(call, args->stream, WAITS_FOR_ANY);
}

void hook_cuStreamBatchMemOp(struct gc_call *call, const struct cuStreamBatchMemOp_args *args)
{
	order_unseen(call, args->stream, SIGNALS | WAITS_FOR_ANY);
}

#if CUDA_VERSION >= 13020
/* Between these two, the stream's work goes into a graphics queue's command list, which that API submits and orders. */
void hook_cuStreamBeginCaptureToCig(struct gc_call *call, const struct cuStreamBeginCaptureToCig_args *args)
{
	order_unseen(call, args->hStream, WAITS_FOR_ANY);
}

void hook_cuStreamEndCaptureToCig(struct gc_call *call, const struct cuStreamEndCaptureToCig_args *args)
{
	order_unseen(call, args->hStream, SIGNALS);
}
#endif
