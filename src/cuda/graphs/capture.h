/* The stream captures in progress. */
#pragma once

#include "cuda/graphs/graph.h"
#include "cuda/state/stream.h"

/* From a pool, so a stale pointer is safe to read. */
struct gc_capture {
	struct gc_capture *next;
	uint64_t id;
	CUstreamCaptureMode mode;
	struct gc_thread *thread;
	struct gc_origin began;
	struct gc_stream *origin;
	struct gc_stream *members; /* linked by in_capture.next; the origin is one */
	struct gc_object *graph;   /* pinned */
	bool broken;		   /* and that has been dealt with */
	bool is_excused;	   /* a call that has been reported may have broken it */
};

/* Change only under GC_LOCK_STATE. */
extern struct gc_capture *gc_captures;

void gc_capture_began(struct gc_call *call, struct gc_stream *stream, CUstreamCaptureMode mode, bool new_graph);
/* `stream` has waited for an event, which may have drawn it into a capture or joined another stream to it. */
void gc_capture_waited(struct gc_call *call, struct gc_stream *stream, const struct gc_event *event);
/* Under GC_LOCK_STATE. Ends the capture if the stream is its origin. */
void gc_capture_leave(struct gc_stream *stream);

/* The driver has made a node of the stream's capture. This takes over the share of `work`, which may be NULL. */
void gc_capture_add(struct gc_stream *stream, struct gc_work *work);

CUstreamCaptureStatus gc_capture_status(const struct gc_stream *stream);
