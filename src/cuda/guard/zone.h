/* The record of one guarded buffer and its zone, and the table that takes an address to it. */
#pragma once

#include "base/lock.h"
#include "cuda/guard/guard.h"
#include "cuda/guard/queue.h"

enum gc_zone_state {
	GC_ZONE_LIVE,
	GC_ZONE_FREED,	 /* its last check is still to be made */
	GC_ZONE_CLAIMED, /* the same, but only as part of arming the buffer that takes its place */
	GC_ZONE_SPENT,	 /* that check is on its way */
};

/* From a pool, so a stale pointer is safe to read. It is under the lock of its context. */
struct gc_zone {
	struct gc_range range; /* the buffer and the zone */
	struct gc_guarded_context *context;
	TAILQ_ENTRY(gc_zone) link; /* see gc_zone_list */
	uint64_t pattern;
	uint64_t capture;      /* that it was made in; see gc_capture_number */
	struct gc_queue *home; /* of the stream that the buffer belongs to, or NULL */
	struct gc_mark armed;
	struct gc_mark last_work;
	struct gc_zone_check *last_check; /* while it runs */
	/* The last launch or replay that may have written to it, if there has been one since the last check. */
	struct gc_queue *used_on;
	gc_stamp used_at;
	uint8_t state;
	bool is_listed;
	bool is_excused; /* another rule has reported the write that the next check will find */
	struct gc_overrun evidence;
};

extern struct gc_shadow gc_zones;

/* Needs no lock, and may miss while another thread changes the table. */
GC_INLINE struct gc_zone *gc_zone_peek(uint64_t address)
{
	return (struct gc_zone *)gc_shadow_find(&gc_zones, address);
}

/* The context of the first zone within `span`, locked, or NULL if there is none. */
struct gc_guarded_context *gc_lock_zones_in(struct gc_range span);

/* The rest need the context's lock. */

/* Its next zone within `*span`, which then starts after that one. NULL at the end. */
struct gc_zone *gc_zone_next(const struct gc_guarded_context *context, struct gc_range *span);
#define GC_FOREACH_ZONE(zone, context, span)                                       \
	for (struct gc_range left_ = (span), *once_ = &left_; once_; once_ = NULL) \
		for (struct gc_zone * zone; ((zone) = gc_zone_next(context, &left_));)

/* Its zone whose range holds `address`, or NULL. */
struct gc_zone *gc_zone_at(const struct gc_guarded_context *context, uint64_t address);

uint64_t gc_new_pattern(void);
/* Nothing of the context's may be in its way. NULL for lack of memory. */
struct gc_zone *gc_zone_add(const struct gc_new_buffer *buffer, uint64_t pattern, struct gc_mark armed);
void gc_zone_forget(struct gc_zone *zone);
void gc_zones_forget_all(const struct gc_guarded_context *context);

/* Puts it among its context's unchecked or captured zones: at the front once it is freed. */
void gc_zone_list(struct gc_zone *zone);
void gc_zone_unlist(struct gc_zone *zone);

struct gc_zone_bytes gc_zone_bytes(const struct gc_zone *zone);
/* Whether a check that is enqueued now would come after the zone's last use. */
bool gc_zone_is_settled(const struct gc_zone *zone, const struct gc_queue *queue);
