/*
 * Gathers checks into launches, and collects their answers from pinned memory, which takes no call and no wait. All of
 * this needs the context's lock.
 */
#pragma once

#include "cuda/guard/zone.h"

/* A check outside a capture. It may outlive its zone. */
struct gc_zone_check {
	TAILQ_ENTRY(gc_zone_check) link;
	struct gc_answer *answer;
	struct gc_zone *zone; /* NULL unless this is its last check */
	uint32_t tag;
	bool is_excused;
	uint64_t ticket;
	struct gc_overrun evidence;
};

/* The next launch on a queue that is usable. Start with only `queue` set, and end with gc_batch_launch. */
struct gc_batch {
	struct gc_queue *queue;
	size_t count;
	struct gc_zone *zones[GC_CHECKS_PER_JOB];
};

/* Takes the zone off its list. It has to be of the queue's capture, and may be forgotten by the launch. */
void gc_batch_add(struct gc_batch *batch, struct gc_zone *zone);
void gc_batch_launch(struct gc_batch *batch);
/* The same, and then arms `buffer`. The batch has to have all the zones in its way. Returns its zone, or NULL. */
struct gc_zone *gc_batch_launch_and_arm(struct gc_batch *batch, const struct gc_new_buffer *buffer);

/* Takes in the answers that have come, which may add to the context's damages. */
void gc_checks_collect(struct gc_guarded_context *context);
void gc_checks_free(struct gc_guarded_context *context);
