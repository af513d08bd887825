/*
 * What is ordered before what, with epochs and vector clocks as in FastTrack. Each stream has a lane, whose time is cut
 * into epochs wherever something else could start to follow it: at an event, or a wait. An operation is stamped with
 * its lane's current epoch, which takes one load and no store. A lane's clock holds the stamps of other lanes that it
 * has waited for, less those that have finished, so it is mostly empty however many streams there are.
 *
 * Wherever the model is inexact it assumes more order, never less. A wait on any host thread counts for all of them.
 *
 * These functions take GC_LOCK_ORDER where they need it, and are for streams that are not being captured.
 */
#pragma once

#include <sys/queue.h>

#include "cuda/state/clock.h"

/* The legacy default stream waits for the blocking streams of its context, and they wait for it. */
enum gc_lane_role { GC_LANE_NON_BLOCKING, GC_LANE_BLOCKING, GC_LANE_LEGACY };

struct gc_context_order {
	struct gc_lane *legacy;
	LIST_HEAD(, gc_lane) ahead_of_legacy; /* the blocking lanes that it has yet to follow */
};

struct gc_lane {
	/* The stamp for its next operation. 0 while it is closed: it then has to catch up first, in gc_order_open. */
	GC_CACHE_ALIGNED gc_stamp open;
	gc_stamp released; /* anything may follow this one, because it has finished or has signalled unseen */
	gc_stamp finished; /* the host has waited for this one */
	gc_stamp last;
	gc_stamp last_contact; /* with host code: a host function, a signal, or a kernel that takes host memory */
	struct gc_clock follows;
	struct gc_context_order *context;
	uint8_t role;
	bool is_librarys; /* its stream was made by one of NVIDIA's libraries, for its own use */

	/* The first and last of its waits for something unseen that are not known to be over, or 0. */
	gc_stamp first_unseen_wait;
	gc_stamp last_unseen_wait;
	LIST_ENTRY(gc_lane) among_waiting;
	LIST_ENTRY(gc_lane) among_busy;
	LIST_ENTRY(gc_lane) among_ahead;
	struct gc_lane *next_retired;
};

enum { GC_LANES_PER_GROUP = 256 };
extern struct gc_lane *gc_lane_groups[GC_EPOCH / GC_LANES_PER_GROUP];

/* Not for stamp 0. */
GC_INLINE struct gc_lane *gc_lane_of(gc_stamp stamp)
{
	uint32_t number = gc_lane_number(stamp);

	return gc_peek(gc_lane_groups[number / GC_LANES_PER_GROUP]) + number % GC_LANES_PER_GROUP;
}

/* NULL for lack of memory. All of a context's legacy streams get the same one. */
struct gc_lane *gc_lane_new(struct gc_context_order *context, enum gc_lane_role role);
/* Its stream is gone, though its work may go on. */
void gc_lane_retire(struct gc_lane *lane);
/* Call once the context's streams are gone. */
void gc_order_context_end(struct gc_context_order *context);

GC_OUT_OF_LINE gc_stamp gc_order_open(struct gc_lane *lane);

/* The stamp for an operation that is about to be enqueued, or has just been. */
GC_INLINE gc_stamp gc_order_stamp(struct gc_lane *lane)
{
	gc_stamp stamp = gc_load(lane->open);

	return gc_likely(stamp) ? stamp : gc_order_open(lane);
}

GC_INLINE bool gc_order_is_released(gc_stamp stamp)
{
	return !stamp || stamp <= gc_peek(gc_lane_of(stamp)->released);
}

GC_OUT_OF_LINE bool gc_order_has_waited_for(const struct gc_lane *lane, gc_stamp earlier);

/* Whether `earlier` comes before the operation with the stamp `now`, or for 0, before whatever the host does next. */
GC_INLINE bool gc_order_precedes(gc_stamp earlier, gc_stamp now)
{
	return gc_lane_number(earlier) == gc_lane_number(now) || gc_order_is_released(earlier) ||
	       (now && gc_order_has_waited_for(gc_lane_of(now), earlier));
}

/* Whether an unseen wait may be holding it back, so that even an operation that is enqueued later may come first. */
bool gc_order_may_be_held_back(gc_stamp stamp);

/* Whether host code that has yet to run may come before the lane's next operation. */
bool gc_order_may_follow_host_code(const struct gc_lane *lane);

GC_INLINE bool gc_order_is_finished(gc_stamp stamp)
{
	return !stamp || stamp <= gc_peek(gc_lane_of(stamp)->finished);
}

/* An event's state. */
struct gc_signal {
	gc_stamp stamp;
	struct gc_clock follows;
};

void gc_order_signal(struct gc_lane *lane, struct gc_signal *signal);
void gc_order_wait(struct gc_lane *lane, const struct gc_signal *signal);
/* The lane waits for what is in the other one now. */
void gc_order_follow(struct gc_lane *lane, struct gc_lane *other);
/* The lane waits for something that may follow anything enqueued so far. */
void gc_order_follow_all(struct gc_lane *lane);
/* The same, but that may also be enqueued later, up to when the wait is known to be over. */
GC_OUT_OF_LINE void gc_order_wait_unseen(struct gc_lane *lane);
/* The lane signals something unseen, which anything may follow. */
GC_OUT_OF_LINE void gc_order_signal_unseen(struct gc_lane *lane);
/* The same for every lane of a context. */
void gc_order_context_signal(const struct gc_context_order *context);

/* The host has waited for these. */
void gc_order_lane_finished(struct gc_lane *lane);
void gc_order_signal_finished(const struct gc_signal *signal);
void gc_order_context_finished(const struct gc_context_order *context);
