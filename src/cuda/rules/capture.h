#pragma once

#include "cuda/graphs/capture.h"

/* Work has run on `stream`, which is not capturing, while the thread has captures in progress. */
GC_COLD void gc_check_escape(struct gc_call *call, const struct gc_stream *stream);
/* After any failure. Returns whether it was a capture's doing. */
bool gc_check_capture_failure(struct gc_call *call);
/* After cuStreamEndCapture has failed on this capture's origin. */
void gc_check_failed_end(struct gc_call *call, struct gc_capture *capture);
