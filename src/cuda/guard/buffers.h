/* The rest of buffers.c, which is for the driver's own allocations. Hold no lock. */
#pragma once

#include "cuda/guard/guard.h"

/* Before the memory goes back to the driver at once: checks its zones, waits for that, and reports. */
void gc_guard_release(struct gc_range memory, bool free_waits_for_context, const char *api);
/* Before the buffer that starts at `start` is freed in the order of `stream`. */
void gc_guard_release_on(uint64_t start, const struct gc_stream *stream);
/* Waits for the fills in this memory, before a process that cannot wait for them is given it. */
void gc_guard_await_fills(struct gc_range memory);
/* The size of the live buffer for which the driver has allocated this range, or else the range's. */
uint64_t gc_guard_unpadded(struct gc_range allocated);

/* The lane that all buffers with a stream belong to: NULL while there are none, or this once there are several. */
extern const struct gc_lane gc_several_lanes;
extern const struct gc_lane *gc_filling_lane;
