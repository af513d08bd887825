#include "cuda/graphs/capture.h"

#include "base/lock.h"
#include "cuda/state/lifetime.h"

struct progress {
	CUstreamCaptureStatus status;
	cuuint64_t id;
	CUgraph graph;
	CUgraphNode last_node;
};

struct gc_capture *gc_captures;
static struct gc_pool pool = { .size = sizeof(struct gc_capture) };

/* Only right for a per-thread stream on its own thread. */
static struct progress ask(const struct gc_stream *stream)
{
	struct progress progress = { .status = CU_STREAM_CAPTURE_STATUS_NONE };
	const CUgraphNode *nodes = NULL;
	const CUgraphEdgeData *edges;
	size_t count = 0;
	CUstream handle = gc_stream_handle(stream);

	/* The older call refuses a graph that has edge data, which older drivers do not make. */
	if (stream->role != GC_STREAM_LEGACY &&
	    GC_DRIVER(cuStreamGetCaptureInfo_v3)(handle, &progress.status, &progress.id, &progress.graph, &nodes,
						 &edges, &count) == CUDA_ERROR_NOT_SUPPORTED)
		GC_DRIVER(cuStreamGetCaptureInfo_v2)
	(handle, &progress.status, &progress.id, &progress.graph, &nodes, &count);
	if (progress.status == CU_STREAM_CAPTURE_STATUS_ACTIVE && count)
		progress.last_node = nodes[count - 1];
	return progress;
}

CUstreamCaptureStatus gc_capture_status(const struct gc_stream *stream)
{
	return ask(stream).status;
}

static void join(struct gc_capture *capture, struct gc_stream *stream, struct gc_origin origin)
{
	stream->in_capture = (struct gc_capture_member){ .next = capture->members, .forked = origin };
	stream->unjoined = true;
	capture->members = stream;
	gc_store(stream->quick_root, NULL);
	gc_store(stream->capture, capture);
}

void gc_capture_began(struct gc_call *call, struct gc_stream *stream, CUstreamCaptureMode mode, bool new_graph)
{
	struct progress progress = ask(stream);
	struct gc_origin origin = gc_origin_of(call, true);

	struct gc_object *graph =
		new_graph ? gc_created(call, GC_KIND_CUgraph, progress.graph) : gc_graph_get(progress.graph, NULL);
	GC_LOCKED(GC_LOCK_STATE);
	gc_capture_leave(stream);

	const struct gc_capture draft = {
		.next = gc_captures,
		.id = progress.id,
		.mode = mode,
		.thread = call->thread,
		.began = origin,
		.origin = stream,
		.graph = graph,
	};
	struct gc_capture *capture = graph ? gc_pool_take(&pool, &draft) : NULL;
	if (!capture)
		return;
	gc_object_pin(graph);
	join(capture, stream, origin);
	gc_store(call->thread->captures, call->thread->captures + 1);
	gc_store(gc_captures, capture);
}

void gc_capture_waited(struct gc_call *call, struct gc_stream *stream, const struct gc_event *event)
{
	struct gc_stream *source = event ? gc_event_stream(event) : NULL;

	if (stream->capture) {
		if (source && source != stream && source->capture == stream->capture &&
		    event->captured_nodes == source->in_capture.node_count)
			source->unjoined = false;
		return;
	}

	struct progress progress = ask(stream);
	if (progress.status == CU_STREAM_CAPTURE_STATUS_NONE)
		return;

	struct gc_origin origin = gc_origin_of(call, true);
	GC_LOCKED(GC_LOCK_STATE);
	for (struct gc_capture *capture = gc_captures; capture && !stream->capture; capture = capture->next)
		if (capture->id == progress.id)
			join(capture, stream, origin);
}

static void end(struct gc_capture *capture)
{
	struct gc_capture **link = &gc_captures;

	for (struct gc_stream *member = capture->members; member; member = member->in_capture.next)
		gc_store(member->capture, NULL);
	while (*link != capture)
		link = &(*link)->next;
	gc_store(*link, capture->next);
	gc_store(capture->thread->captures, capture->thread->captures - 1);
	gc_object_unpin(capture->graph);
	gc_pool_give(&pool, capture);
}

void gc_capture_leave(struct gc_stream *stream)
{
	struct gc_capture *capture = stream->capture;

	if (!capture)
		return;
	if (capture->origin == stream) {
		end(capture);
		return;
	}

	struct gc_stream **link = &capture->members;
	while (*link != stream)
		link = &(*link)->in_capture.next;
	*link = stream->in_capture.next;
	gc_store(stream->capture, NULL);
}

void gc_capture_add(struct gc_stream *stream, struct gc_work *work)
{
	stream->in_capture.node_count++;
	stream->unjoined = true;
	stream->in_capture.last_node = ask(stream).last_node;
	gc_node_added(stream->capture->graph, stream->in_capture.last_node, work);
}
