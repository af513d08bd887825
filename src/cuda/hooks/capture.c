#include "cuda/rules/capture.h"

#include "base/lock.h"
#include "cuda/rules/handles.h"
#include "cuda/state/lifetime.h"

static void begin(struct gc_call *call, CUstream handle, CUstreamCaptureMode mode, bool new_graph)
{
	struct gc_stream *stream = gc_forward(call) ? gc_use_stream(call, handle) : NULL;

	if (stream)
		gc_capture_began(call, stream, mode, new_graph);
}

/* The first version has no mode, and is global, which is 0. */
void hook_cuStreamBeginCapture(struct gc_call *call, const struct cuStreamBeginCapture_args *args)
{
	begin(call, args->hStream, args->mode, true);
}

#if CUDA_VERSION >= 12030
void hook_cuStreamBeginCaptureToGraph(struct gc_call *call, const struct cuStreamBeginCaptureToGraph_args *args)
{
	begin(call, args->hStream, args->mode, false);
}
#endif

#if CUDA_VERSION >= 13030
void hook_cuStreamBeginRecaptureToGraph(struct gc_call *call, const struct cuStreamBeginRecaptureToGraph_args *args)
{
	begin(call, args->hStream, args->mode, false);
	if (call->result == CUDA_SUCCESS)
		gc_graph_forget_nodes(args->hGraph);
}
#endif

void hook_cuStreamEndCapture(struct gc_call *call, const struct cuStreamEndCapture_args *args)
{
	bool succeeded = gc_forward(call);
	struct gc_stream *stream = call->check.explained ? NULL : gc_use_stream(call, args->hStream);
	struct gc_capture *capture = stream ? stream->capture : NULL;

	if (!capture) {
		if (succeeded && args->phGraph)
			gc_handed_out(GC_KIND_CUgraph, *args->phGraph);
		return;
	}
	if (!succeeded)
		gc_check_failed_end(call, capture);
	if (!succeeded && gc_capture_status(stream) != CU_STREAM_CAPTURE_STATUS_NONE)
		return;

	GC_LOCKED(GC_LOCK_STATE);
	/* The driver has destroyed it, or else left it in a state that we do not know. */
	if (!succeeded && stream->capture && capture->origin == stream)
		gc_object_forget(capture->graph);
	gc_capture_leave(stream);
}

void hook_cuThreadExchangeStreamCaptureMode(struct gc_call *call,
					    const struct cuThreadExchangeStreamCaptureMode_args *args)
{
	bool relaxed = args->mode && *args->mode == CU_STREAM_CAPTURE_MODE_RELAXED;

	if (gc_forward(call))
		call->thread->relaxed = relaxed;
}
