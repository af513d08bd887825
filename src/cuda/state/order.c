#include "cuda/state/order.h"

#include <stdlib.h>

#include "base/lock.h"
#include "base/memory.h"
#include "cuda/state/stream.h"

static struct lane {
	_Alignas(64) gc_stamp last;
	unsigned streams;
} lanes[GC_LANES];

uint64_t gc_ticks;

static unsigned lanes_in_use;
static struct gc_clock host;
static const struct gc_barrier no_barrier;

bool gc_stamp_raise(gc_stamp *slot, gc_stamp stamp)
{
	for (gc_stamp old = gc_load(*slot); old < stamp;)
		if (__atomic_compare_exchange_n(slot, &old, stamp, true, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
			return true;
	return false;
}

struct gc_clock *gc_clock_at(struct gc_clock **slot)
{
	struct gc_clock *existing = gc_load(*slot);
	struct gc_clock *made = existing ? NULL : gc_zalloc(sizeof(*made));

	if (made && __atomic_compare_exchange_n(slot, &existing, made, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
		return made;
	free(made);
	return existing;
}

/* The first lanes of a clock. The others are 0. */
struct view {
	const gc_stamp *lanes;
	unsigned count;
};

static bool merge(struct gc_clock *into, struct view from)
{
	bool changed = false;

	for (unsigned i = 0; into && i < from.count; i++)
		changed |= gc_stamp_raise(&into->lanes[i], gc_load(from.lanes[i]));
	return changed;
}

/* A stream that waits for ever-later stamps would otherwise pass that on to the whole process. */
static void merge_enqueued(struct gc_clock *into, struct view from)
{
	for (unsigned i = 0; i < from.count; i++)
		gc_stamp_raise(&into->lanes[i], gc_min(gc_load(from.lanes[i]), gc_load(lanes[i].last)));
}

static unsigned widest;

/* How many lanes a clock may have stamps in. */
static unsigned width(void)
{
	return gc_max(gc_load(widest), gc_load(lanes_in_use));
}

static struct view view_of(const struct gc_clock *clock)
{
	return clock ? (struct view){ clock->lanes, width() } : (struct view){ 0 };
}

static struct view view_of_event(const struct gc_event *event)
{
	const struct gc_clock *clock = gc_load(event->clock);

	return clock ? view_of(clock) : (struct view){ event->first_lanes, gc_min(width(), GC_EVENT_LANES) };
}

static struct gc_context_order *context_order(const struct gc_stream *stream)
{
	return &stream->object.context->root->order;
}

void gc_order_start(struct gc_stream *stream)
{
	if (stream->non_blocking || !stream->object.context)
		stream->order.barrier = &no_barrier;
	else if (stream->role == GC_STREAM_LEGACY)
		stream->order.barrier = &context_order(stream)->for_legacy;
	else
		stream->order.barrier = &context_order(stream)->for_blocking;
}

void gc_order_release(struct gc_stream *stream)
{
	if (stream->lane)
		lanes[stream->lane - 1].streams--;
	stream->lane = 0;
}

static void publish(const struct gc_stream *stream)
{
	struct gc_context_order *context = context_order(stream);
	struct gc_barrier *barrier = stream->role == GC_STREAM_LEGACY ? &context->for_blocking : &context->for_legacy;

	merge(&context->everything, view_of(gc_load(stream->order.clock)));
	if (!stream->non_blocking && merge(&barrier->clock, view_of(gc_load(stream->order.clock))))
		__atomic_add_fetch(&barrier->version, 1, __ATOMIC_RELEASE);
}

GC_OUT_OF_LINE static void follow(struct gc_stream *stream, struct view view)
{
	if (view.count && merge(gc_clock_at(&stream->order.clock), view))
		publish(stream);
}

static void catch_up(struct gc_stream *stream)
{
	if (gc_order_is_current(&stream->order))
		return;

	uint64_t version = gc_load(stream->order.barrier->version);
	follow(stream, view_of(&stream->order.barrier->clock));
	gc_store(stream->order.barrier_version, version);
}

void gc_order_enqueue(struct gc_stream *stream)
{
	catch_up(stream);
	gc_order_count(&stream->order);
}

GC_COLD static void choose_lane(struct gc_stream *stream)
{
	GC_LOCKED(GC_LOCK_STATE);
	unsigned best = 0;

	if (stream->lane)
		return;
	/* An empty lane whose last stream has not been waited for would lend its order to the new one. */
	for (unsigned i = 0, least = UINT32_MAX; i < GC_LANES; i++) {
		unsigned load = 2 * lanes[i].streams + (gc_load(lanes[i].last) > gc_load(host.lanes[i]));

		if (load < least) {
			least = load;
			best = i;
		}
	}
	lanes[best].streams++;
	gc_stamp_raise(&lanes[best].last, best);
	gc_stamp_raise(&host.lanes[best], best);
	gc_store(lanes_in_use, gc_max(lanes_in_use, best + 1));
	gc_store(stream->lane, best + 1);
}

gc_stamp gc_order_stamp(struct gc_stream *stream)
{
	struct gc_clock *clock = gc_clock_at(&stream->order.clock);

	if (!clock)
		return 0;
	if (!gc_load(stream->lane))
		choose_lane(stream);

	unsigned lane = stream->lane - 1;
	gc_stamp stamp = __atomic_add_fetch(&lanes[lane].last, GC_LANES, __ATOMIC_ACQ_REL);
	gc_stamp_raise(&clock->lanes[lane], stamp);
	publish(stream);
	return stamp;
}

static bool has_reached(const struct gc_clock *clock, gc_stamp stamp)
{
	return clock && gc_load(clock->lanes[stamp % GC_LANES]) >= stamp;
}

bool gc_order_precedes(gc_stamp stamp, const struct gc_stream *stream)
{
	return has_reached(&host, stamp) || gc_allocation_failures() ||
	       (stream && (has_reached(gc_load(stream->order.clock), stamp) ||
			   has_reached(&stream->order.barrier->clock, stamp)));
}

void gc_order_record(struct gc_event *event, struct gc_stream *stream)
{
	catch_up(stream);

	const struct gc_clock *source = gc_load(stream->order.clock);
	unsigned count = width();
	struct gc_clock *clock = count > GC_EVENT_LANES && source ? gc_clock_at(&event->clock) : gc_load(event->clock);
	gc_stamp *into = clock ? clock->lanes : event->first_lanes;

	for (unsigned i = 0; i < (clock ? count : gc_min(count, GC_EVENT_LANES)); i++)
		gc_store(into[i], source ? gc_load(source->lanes[i]) : 0);
}

void gc_order_wait(struct gc_stream *stream, const struct gc_event *event)
{
	catch_up(stream);
	follow(stream, view_of_event(event));
}

void gc_order_wait_unseen(struct gc_stream *stream, bool even_later)
{
	struct gc_clock everything;

	if (even_later)
		gc_store(widest, GC_LANES);
	for (unsigned i = 0; i < GC_LANES; i++)
		everything.lanes[i] = even_later ? UINT64_MAX : gc_load(lanes[i].last);
	follow(stream, view_of(&everything));
}

void gc_order_signal_unseen(struct gc_stream *stream)
{
	catch_up(stream);
	merge_enqueued(&host, view_of(gc_load(stream->order.clock)));
}

void gc_order_stream_done(struct gc_stream *stream)
{
	gc_order_signal_unseen(stream);
	gc_store(stream->order.finished, gc_load(stream->order.enqueued));
}

void gc_order_event_done(const struct gc_event *event)
{
	struct gc_stream *stream = gc_event_stream(event);

	merge_enqueued(&host, view_of_event(event));
	if (stream)
		gc_stamp_raise(&stream->order.finished, event->position);
}

void gc_order_context_barrier(const struct gc_context *context)
{
	if (context)
		merge_enqueued(&host, view_of(&context->root->order.everything));
}

void gc_order_context_done(struct gc_context *context)
{
	gc_order_context_barrier(context);
	if (context)
		gc_store(context->root->order.synced_at, gc_tick());
}
