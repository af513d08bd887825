#include "cuda/state/clock.h"

#include <stdlib.h>
#include <string.h>

#include "base/keep-errno.h"
#include "base/memory.h"

/* Where the lane of `stamp` is, or belongs. */
static uint32_t place_of(const struct gc_clock *clock, gc_stamp stamp)
{
	uint32_t low = 0;

	for (uint32_t high = clock->count; low < high;) {
		uint32_t middle = (low + high) / 2;

		if (gc_lane_number(clock->stamps[middle]) < gc_lane_number(stamp))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool has_lane_at(const struct gc_clock *clock, uint32_t place, gc_stamp stamp)
{
	return place < clock->count && gc_lane_number(clock->stamps[place]) == gc_lane_number(stamp);
}

bool gc_clock_has_reached(const struct gc_clock *clock, gc_stamp stamp)
{
	uint32_t place = place_of(clock, stamp);

	return has_lane_at(clock, place, stamp) && clock->stamps[place] >= stamp;
}

GC_COLD static bool grow(struct gc_clock *clock)
{
	GC_KEEP_ERRNO;
	uint32_t capacity = 2 * clock->capacity + 3;
	gc_stamp *stamps = gc_allocated(reallocarray(clock->stamps, capacity, sizeof(*stamps)));

	if (stamps) {
		clock->stamps = stamps;
		clock->capacity = capacity;
	}
	return stamps;
}

void gc_clock_raise(struct gc_clock *clock, gc_stamp stamp)
{
	uint32_t place = place_of(clock, stamp);

	if (has_lane_at(clock, place, stamp)) {
		clock->stamps[place] = gc_max(clock->stamps[place], stamp);
	} else if (clock->count < clock->capacity || grow(clock)) {
		memmove(clock->stamps + place + 1, clock->stamps + place, (clock->count - place) * sizeof(stamp));
		clock->stamps[place] = stamp;
		gc_store(clock->count, clock->count + 1);
	}
}

void gc_clock_free(struct gc_clock *clock)
{
	free(clock->stamps);
}
