#include "cuda/state/order.h"

#include "base/lock.h"
#include "base/memory.h"
#include "cuda/state/uploads.h"

/* Beyond this many, a destroyed stream's work is taken to have finished. */
enum { MOST_RETIRED_LANES = 4096 };

struct gc_lane *gc_lane_groups[GC_EPOCH / GC_LANES_PER_GROUP];

/* All under GC_LOCK_ORDER. */
static uint32_t lane_count;
static LIST_HEAD(, gc_lane) busy;    /* open, or with work that has not finished */
static LIST_HEAD(, gc_lane) waiting; /* for something unseen */
static struct {
	struct gc_lane *oldest;
	struct gc_lane *newest;
	size_t count;
} retired;

#define IS_LISTED(lane, link) ((lane)->link.le_prev != NULL)
#define UNLIST(lane, link)                       \
	do {                                     \
		if (IS_LISTED(lane, link))       \
			LIST_REMOVE(lane, link); \
		(lane)->link.le_prev = NULL;     \
	} while (0)

/* Returns the stamp of all that is in the lane so far. Later operations get a later one. */
static gc_stamp end_epoch(struct gc_lane *lane)
{
	gc_stamp stamp = lane->last;

	if (lane->open)
		gc_store(lane->open, lane->last += GC_EPOCH);
	return stamp;
}

static gc_stamp close_lane(struct gc_lane *lane)
{
	gc_store(lane->open, 0);
	return lane->last;
}

/* `into` comes to follow `stamp`, and `before`, which precedes that. */
static void merge(struct gc_clock *into, gc_stamp stamp, const struct gc_clock *before)
{
	if (!gc_order_is_finished(stamp))
		gc_clock_raise(into, stamp);
	for (uint32_t i = 0; i < before->count && into != before; i++)
		if (!gc_order_is_finished(before->stamps[i]))
			gc_clock_raise(into, before->stamps[i]);
}

static void drop_finished(struct gc_clock *clock)
{
	uint32_t kept = 0;

	for (uint32_t i = 0; i < clock->count; i++)
		if (!gc_order_is_finished(clock->stamps[i]))
			clock->stamps[kept++] = clock->stamps[i];
	gc_store(clock->count, kept);
}

/* Whichever side of the legacy stream's ordering opens, it follows the other side and closes it. */
static void follow_other_side(struct gc_lane *lane)
{
	struct gc_context_order *context = lane->context;

	if (lane->role == GC_LANE_LEGACY) {
		for (struct gc_lane *other; (other = LIST_FIRST(&context->ahead_of_legacy));) {
			merge(&lane->follows, close_lane(other), &other->follows);
			UNLIST(other, among_ahead);
		}
		return;
	}
	if (context->legacy)
		merge(&lane->follows, close_lane(context->legacy), &context->legacy->follows);
	if (!IS_LISTED(lane, among_ahead))
		LIST_INSERT_HEAD(&context->ahead_of_legacy, lane, among_ahead);
}

static void open_lane(struct gc_lane *lane)
{
	if (lane->open)
		return;
	drop_finished(&lane->follows);
	if (lane->role != GC_LANE_NON_BLOCKING)
		follow_other_side(lane);
	if (!IS_LISTED(lane, among_busy))
		LIST_INSERT_HEAD(&busy, lane, among_busy);
	gc_store(lane->open, lane->last += GC_EPOCH);
}

gc_stamp gc_order_open(struct gc_lane *lane)
{
	GC_LOCKED(GC_LOCK_ORDER);

	open_lane(lane);
	return lane->open;
}

static void release(gc_stamp stamp)
{
	if (gc_order_is_released(stamp))
		return;
	/* First, for a thread that sees the stamp released may go on to reuse the memory. */
	gc_uploads_settle(stamp);
	gc_store(gc_lane_of(stamp)->released, stamp);
}

static void release_all(gc_stamp stamp, const struct gc_clock *before)
{
	release(stamp);
	for (uint32_t i = 0; i < before->count; i++)
		release(before->stamps[i]);
}

/* Whatever has been enqueued by now may be what it waited for, and would then have finished too. */
static void end_unseen_wait(struct gc_lane *lane)
{
	struct gc_lane *other;

	LIST_FOREACH(other, &busy, among_busy)
		release(end_epoch(other));
	lane->first_unseen_wait = lane->finished < lane->last_unseen_wait ? lane->finished + GC_EPOCH : 0;
	if (!lane->first_unseen_wait)
		UNLIST(lane, among_waiting);
}

static void finish(gc_stamp stamp)
{
	if (gc_order_is_finished(stamp))
		return;

	struct gc_lane *lane = gc_lane_of(stamp);
	release(stamp);
	gc_store(lane->finished, stamp);
	if (lane->first_unseen_wait && lane->first_unseen_wait <= stamp)
		end_unseen_wait(lane);
	if (stamp == lane->last) {
		UNLIST(lane, among_busy);
		UNLIST(lane, among_ahead);
	}
}

static void finish_all(gc_stamp stamp, const struct gc_clock *before)
{
	finish(stamp);
	for (uint32_t i = 0; i < before->count; i++)
		finish(before->stamps[i]);
}

static void finish_lane(struct gc_lane *lane)
{
	finish_all(close_lane(lane), &lane->follows);
	gc_store(lane->follows.count, 0);
}

static struct gc_lane *reuse_lane(void)
{
	struct gc_lane *lane = retired.oldest;

	if (!lane || (IS_LISTED(lane, among_busy) && retired.count < MOST_RETIRED_LANES))
		return NULL;
	retired.oldest = lane->next_retired;
	retired.count--;
	finish_lane(lane);
	return lane;
}

static struct gc_lane *add_lane(void)
{
	uint32_t number = lane_count + 1;
	struct gc_lane **group = &gc_lane_groups[number / GC_LANES_PER_GROUP];

	/* Running out of numbers counts as a lack of memory. */
	if (number == GC_EPOCH)
		return gc_allocated(NULL);
	if (!*group)
		gc_store(*group, gc_zalloc_forever(GC_LANES_PER_GROUP * sizeof(**group)));
	if (!*group)
		return NULL;

	struct gc_lane *lane = gc_lane_of(lane_count = number);
	lane->last = lane->finished = lane->released = number;
	return lane;
}

struct gc_lane *gc_lane_new(struct gc_context_order *context, enum gc_lane_role role)
{
	GC_LOCKED(GC_LOCK_ORDER);
	struct gc_lane *lane = role == GC_LANE_LEGACY ? context->legacy : NULL;

	if (lane || !((lane = reuse_lane()) || (lane = add_lane())))
		return lane;
	lane->context = context;
	lane->role = role;
	lane->is_librarys = false;
	if (role == GC_LANE_LEGACY)
		context->legacy = lane;
	return lane;
}

static void retire(struct gc_lane *lane)
{
	close_lane(lane);
	lane->next_retired = NULL;
	*(retired.count++ ? &retired.newest->next_retired : &retired.oldest) = lane;
	retired.newest = lane;
}

void gc_lane_retire(struct gc_lane *lane)
{
	GC_LOCKED(GC_LOCK_ORDER);

	if (lane->role != GC_LANE_LEGACY)
		retire(lane);
}

void gc_order_context_end(struct gc_context_order *context)
{
	gc_order_context_finished(context);

	GC_LOCKED(GC_LOCK_ORDER);
	if (context->legacy)
		retire(context->legacy);
	context->legacy = NULL;
}

static bool is_behind_unseen_wait(const struct gc_lane *lane, const struct gc_lane *waiter)
{
	return lane == waiter || gc_order_is_released(waiter->first_unseen_wait) ||
	       gc_clock_has_reached(&lane->follows, waiter->first_unseen_wait);
}

bool gc_order_has_waited_for(const struct gc_lane *lane, gc_stamp earlier)
{
	const struct gc_lane *waiter;

	/* A clock may have lost a stamp. */
	if (gc_allocation_failures())
		return true;
	if (!gc_peek(lane->follows.count) && !gc_peek(waiting.lh_first))
		return false;

	GC_LOCKED(GC_LOCK_ORDER);
	LIST_FOREACH(waiter, &waiting, among_waiting) {
		bool comes_after_wait = gc_lane_of(earlier) == waiter && earlier >= waiter->last_unseen_wait;

		if (!comes_after_wait && is_behind_unseen_wait(lane, waiter))
			return true;
	}
	/* It may have finished, and left the clock, since the caller looked. */
	return gc_clock_has_reached(&lane->follows, earlier) || gc_order_is_released(earlier);
}

bool gc_order_may_be_held_back(gc_stamp stamp)
{
	const struct gc_lane *lane = gc_lane_of(stamp);
	const struct gc_lane *waiter;
	GC_LOCKED(GC_LOCK_ORDER);

	LIST_FOREACH(waiter, &waiting, among_waiting)
		if (lane == waiter ? stamp >= waiter->first_unseen_wait : is_behind_unseen_wait(lane, waiter))
			return true;
	return false;
}

static bool is_in_contact(const struct gc_lane *lane)
{
	return gc_peek(lane->last_contact) > lane->finished;
}

bool gc_order_may_follow_host_code(const struct gc_lane *lane)
{
	GC_LOCKED(GC_LOCK_ORDER);

	for (uint32_t i = 0; i < lane->follows.count; i++)
		if (is_in_contact(gc_lane_of(lane->follows.stamps[i])))
			return true;
	return is_in_contact(lane) || !LIST_EMPTY(&waiting);
}

static void signal_from(struct gc_lane *lane, struct gc_signal *signal)
{
	open_lane(lane);
	drop_finished(&lane->follows);
	signal->stamp = end_epoch(lane);
	signal->follows.count = 0;
	merge(&signal->follows, 0, &lane->follows);
}

void gc_order_signal(struct gc_lane *lane, struct gc_signal *signal)
{
	GC_LOCKED(GC_LOCK_ORDER);

	signal_from(lane, signal);
}

void gc_order_wait(struct gc_lane *lane, const struct gc_signal *signal)
{
	GC_LOCKED(GC_LOCK_ORDER);

	open_lane(lane);
	merge(&lane->follows, signal->stamp, &signal->follows);
}

void gc_order_follow(struct gc_lane *lane, struct gc_lane *other)
{
	GC_LOCKED(GC_LOCK_ORDER);

	open_lane(lane);
	merge(&lane->follows, end_epoch(other), &other->follows);
}

void gc_order_follow_all(struct gc_lane *lane)
{
	struct gc_lane *other;
	GC_LOCKED(GC_LOCK_ORDER);

	open_lane(lane);
	LIST_FOREACH(other, &busy, among_busy)
		if (other != lane)
			gc_clock_raise(&lane->follows, end_epoch(other));
}

void gc_order_wait_unseen(struct gc_lane *lane)
{
	GC_LOCKED(GC_LOCK_ORDER);

	open_lane(lane);
	end_epoch(lane);
	lane->last_unseen_wait = lane->last;
	if (lane->first_unseen_wait)
		return;
	lane->first_unseen_wait = lane->last;
	if (!IS_LISTED(lane, among_waiting))
		LIST_INSERT_HEAD(&waiting, lane, among_waiting);
}

void gc_order_signal_unseen(struct gc_lane *lane)
{
	GC_LOCKED(GC_LOCK_ORDER);

	open_lane(lane);
	gc_poke(lane->last_contact, lane->last);
	release_all(end_epoch(lane), &lane->follows);
}

void gc_order_context_signal(const struct gc_context_order *context)
{
	struct gc_lane *lane;
	GC_LOCKED(GC_LOCK_ORDER);

	LIST_FOREACH(lane, &busy, among_busy)
		if (lane->context == context)
			release_all(end_epoch(lane), &lane->follows);
}

void gc_order_lane_finished(struct gc_lane *lane)
{
	GC_LOCKED(GC_LOCK_ORDER);

	open_lane(lane);
	finish_lane(lane);
}

void gc_order_signal_finished(const struct gc_signal *signal)
{
	GC_LOCKED(GC_LOCK_ORDER);

	finish_all(signal->stamp, &signal->follows);
}

void gc_order_context_finished(const struct gc_context_order *context)
{
	GC_LOCKED(GC_LOCK_ORDER);

	/* Steps from the last lane passed over, or from the start if that has gone too: one lane can finish others. */
	for (struct gc_lane *lane = LIST_FIRST(&busy), *passed = NULL; lane;) {
		if (lane->context == context)
			finish_lane(lane);
		else
			passed = lane;
		lane = passed && IS_LISTED(passed, among_busy) ? LIST_NEXT(passed, among_busy) : LIST_FIRST(&busy);
	}
}
