/*
 * A sweep checks the zones that have been used or freed since their last check. It goes into a stream just ahead of
 * what the program waits for, so that the answers are there when the wait returns. Streams may be NULL. Hold no lock.
 */
#pragma once

#include "cuda/state/stream.h"

void gc_sweep_before_wait(const struct gc_stream *stream);
/* The host or any stream may wait for the event, and may also never do so. */
void gc_sweep_before_event(const struct gc_stream *stream);
void gc_sweep_before_destroying(const struct gc_stream *stream);
void gc_sweep_before_end_of_capture(const struct gc_stream *origin);
/* Before a wait for all of it. */
void gc_sweep_context(const struct gc_context *context);

/* These have no wait to go ahead of. They give the answers a short time to come, and report. */
void gc_sweep_before_ending(const struct gc_context *context, const char *api);
void gc_sweep_at_exit(void);
