/* The stream captures in progress. */
#pragma once

#include "cuda/graphs/graph.h"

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
};

/* Change only under GC_LOCK_STATE. */
extern struct gc_capture *gc_captures;

void gc_capture_began(struct gc_call *call, struct gc_stream *stream, CUstreamCaptureMode mode, bool new_graph);
/* `stream` has waited for an event, which may have drawn it into a capture or joined another stream to it. */
void gc_capture_waited(struct gc_call *call, struct gc_stream *stream, const struct gc_event *event);
/* Under GC_LOCK_STATE. Ends the capture if the stream is its origin. */
void gc_capture_leave(struct gc_stream *stream);

/* The driver has made these into a node of the stream's capture. */
void gc_capture_launch(struct gc_call *call, const struct gc_cuda_launch *launch);
GC_COLD void gc_capture_transfers(struct gc_call *call, struct gc_stream *stream, const struct gc_transfer *transfers,
				  size_t count);

/* Whether a capture is still recording into the graph with this serial. */
bool gc_is_being_captured(uint64_t graph_serial);
CUstreamCaptureStatus gc_capture_status(const struct gc_stream *stream);

/* In rules/capture.c. */

/* Work has run on `stream`, which is not capturing, while the thread has captures in progress. */
GC_COLD void gc_check_escape(struct gc_call *call, const struct gc_stream *stream);
/* After any failure. Returns whether it was a capture's doing. */
bool gc_check_capture_failure(struct gc_call *call);
/* After cuStreamEndCapture has failed on this capture's origin. */
void gc_check_failed_end(struct gc_call *call, struct gc_capture *capture);
