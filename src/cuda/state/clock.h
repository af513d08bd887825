/* Stamps, and sparse vector clocks of them. state/order.h says what they mean. */
#pragma once

#include "base/compiler.h"

/* An epoch of a lane, times GC_EPOCH, plus the lane's number. Lane 0 is nobody's, so stamp 0 is before everything. */
typedef uint64_t gc_stamp;

enum { GC_LANE_BITS = 22, GC_EPOCH = 1 << GC_LANE_BITS };

GC_INLINE uint32_t gc_lane_number(gc_stamp stamp)
{
	return (uint32_t)stamp % GC_EPOCH;
}

/* The latest stamp in each lane that comes before some point, sorted by lane. It starts as zeros. */
struct gc_clock {
	gc_stamp *stamps;
	uint32_t count;
	uint32_t capacity;
};

bool gc_clock_has_reached(const struct gc_clock *clock, gc_stamp stamp);
void gc_clock_raise(struct gc_clock *clock, gc_stamp stamp);
void gc_clock_free(struct gc_clock *clock);
