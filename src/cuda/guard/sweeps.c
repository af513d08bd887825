#include "cuda/guard/sweeps.h"

#include <time.h>

#include "base/keep-errno.h"
#include "cuda/guard/checks.h"
#include "cuda/guard/findings.h"
#include "report/coverage.h"

/*
 * A zone's own stream has to wait for a check that is made elsewhere before it reuses the memory. That could hold it
 * up for ever, so it is done only where the host waits for the check in any case.
 */
static bool may_check(const struct gc_zone *zone, const struct gc_queue *queue, bool host_waits)
{
	if (!gc_zone_is_settled(zone, queue))
		return false;
	if (!zone->home || zone->home == queue)
		return true;
	return host_waits && (queue->lane ? zone->used_on == queue : gc_mark_precedes(zone->last_work, NULL));
}

static void sweep(struct gc_queue *queue, bool host_waits)
{
	struct gc_batch batch = { .queue = queue };

	if (!queue || queue->capture || !gc_queue_is_usable(queue))
		return;
	for (struct gc_zone *zone = TAILQ_FIRST(&queue->context->unchecked), *next; zone; zone = next) {
		next = TAILQ_NEXT(zone, link);
		if (may_check(zone, queue, host_waits))
			gc_batch_add(&batch, zone);
	}
	gc_batch_launch(&batch);
}

static struct gc_guarded_context *context_of(const struct gc_stream *stream)
{
	return stream ? gc_guarded_find(stream->object.context) : NULL;
}

static void sweep_stream(const struct gc_stream *stream, bool host_waits)
{
	GC_UNLOCKED_AT_END struct gc_guarded_context *context = context_of(stream);

	if (context && !TAILQ_EMPTY(&context->unchecked))
		sweep(gc_queue_of(context, stream), host_waits);
}

void gc_sweep_before_wait(const struct gc_stream *stream)
{
	sweep_stream(stream, true);
}

void gc_sweep_before_event(const struct gc_stream *stream)
{
	sweep_stream(stream, false);
}

/* Another thread's sweep must not use the handle between now and when the stream's record dies. */
void gc_sweep_before_destroying(const struct gc_stream *stream)
{
	GC_UNLOCKED_AT_END struct gc_guarded_context *context = context_of(stream);
	struct gc_queue *queue = context && !stream->capture ? gc_queue_of(context, stream) : NULL;

	sweep(queue, false);
	if (queue)
		queue->stream = NULL;
}

/* The kernel's node may be on a stream that the program has joined already, or has given no work to join. */
static void join_members(const struct gc_guarded_context *context, const struct gc_stream *origin)
{
	for (struct gc_queue *queue = NULL; (queue = gc_queue_next(context, queue));)
		if (queue->capture == gc_capture_number(origin) && gc_queue_is_usable(queue) &&
		    (!queue->stream->unjoined || !queue->stream->in_capture.node_count))
			gc_mark_follow((struct gc_mark){ queue, queue->launched, 0 }, origin->lane,
				       gc_stream_handle(origin));
}

static void end_captured_zones(struct gc_guarded_context *context, const struct gc_stream *origin)
{
	struct gc_batch batch = { .queue = gc_queue_of(context, origin) };

	for (struct gc_zone *zone = TAILQ_FIRST(&context->captured), *next; zone; zone = next) {
		next = TAILQ_NEXT(zone, link);
		if (zone->capture != gc_capture_number(origin))
			continue;
		if (!batch.queue || zone->state == GC_ZONE_SPENT) {
			gc_zone_forget(zone);
			continue;
		}
		/* join_members has ordered it. */
		zone->last_work.queue = NULL;
		zone->state = GC_ZONE_CLAIMED;
		gc_batch_add(&batch, zone);
	}
	gc_batch_launch(&batch);
}

void gc_sweep_before_end_of_capture(const struct gc_stream *origin)
{
	if (!origin || !origin->capture || origin->capture->origin != origin || !gc_guard_is_on())
		return;
	for (struct gc_guarded_context *context = NULL; (context = gc_guarded_next(context));) {
		if (!gc_guarded_lock(context))
			continue;
		join_members(context, origin);
		if (!TAILQ_EMPTY(&context->captured))
			end_captured_zones(context, origin);
		gc_guarded_unlock(&context);
	}
}

void gc_sweep_context(const struct gc_context *wanted)
{
	GC_UNLOCKED_AT_END struct gc_guarded_context *context = gc_guarded_find(wanted);

	if (!context)
		return;
	for (struct gc_queue *queue = NULL;
	     !TAILQ_EMPTY(&context->unchecked) && (queue = gc_queue_next(context, queue));)
		sweep(queue, true);
	sweep(&context->own_queue, true);
}

/* `*ticket` starts as 0 and becomes that of the last launch so far, for other threads may go on adding checks. */
static bool awaits_answers(const struct gc_context *wanted, uint64_t *ticket)
{
	GC_UNLOCKED_AT_END struct gc_guarded_context *context = gc_guarded_find(wanted);

	if (!context || !context->kernel)
		return false;

	/* After a fault, none will come. */
	GC_OUTSIDE_CAPTURES;
	CUresult state = GC_UNGUARDED(cuStreamQuery)(context->own_queue.handle);
	if (state != CUDA_SUCCESS && state != CUDA_ERROR_NOT_READY)
		return false;
	gc_checks_collect(context);
	*ticket = *ticket ? *ticket : context->tickets;
	return !TAILQ_EMPTY(&context->running) && TAILQ_FIRST(&context->running)->ticket <= *ticket;
}

/* Not a real wait, for the program may be leaving behind a kernel that never ends. */
void gc_sweep_before_ending(const struct gc_context *context, const char *api)
{
	enum { PAUSE_NS = 1000 * 1000, PAUSES = 2000 };
	GC_KEEP_ERRNO;
	size_t pauses = 0;
	uint64_t ticket = 0;

	gc_sweep_context(context);
	while (awaits_answers(context, &ticket) && ++pauses < PAUSES)
		nanosleep(&(struct timespec){ 0, PAUSE_NS }, NULL);
	if (pauses == PAUSES)
		gc_blind_spot("the GPU was still busy at %s, so GUARD may not have checked its last writes", api);
	gc_guard_report(context, api);
}

void gc_sweep_at_exit(void)
{
	for (const struct gc_guarded_context *context = NULL; (context = gc_guarded_next(context));)
		gc_sweep_before_ending(gc_load(context->root), "exit");
	gc_guard_switch_off();
}
