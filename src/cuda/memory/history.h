/* Each thread's last launches, for when a fault surfaces later, often on another thread. */
#pragma once

#include "cuda/memory/block.h"

enum { GC_HISTORY_LENGTH = 128, GC_HISTORY_WORDS = 8 };

/*
 * Only its thread writes it, and a launch with four words writes one cache line. A reader may see an entry half
 * replaced, which at worst misleads a guess.
 */
struct gc_past_launch {
	const struct gc_object *object; /* a function or an executable graph; stale unless it still has `serial` */
	const struct gc_stream *stream;
	uint64_t position; /* among the stream's operations */
	uint32_t serial;
	uint32_t ticks;
	uint64_t words[GC_HISTORY_WORDS]; /* at the first slots of the function's signature */
	const struct gc_stack *stack;	  /* only where the options ask for it */
	uint64_t padding[3];
};

/* The entry to fill in, which gc_history_commit then adds. */
GC_INLINE struct gc_past_launch *gc_history_next(const struct gc_thread *thread)
{
	return &thread->history[thread->history_count % GC_HISTORY_LENGTH];
}

GC_INLINE void gc_history_commit(struct gc_thread *thread, struct gc_past_launch *next, const struct gc_object *object,
				 const struct gc_stream *stream, uint64_t position)
{
	next->object = object;
	next->stream = stream;
	next->position = position;
	next->serial = object->serial;
	next->ticks = gc_peek(gc_ticks);
	gc_count(thread->history_count);
}

static inline void gc_history_retract(struct gc_thread *thread)
{
	gc_store(thread->history_count, thread->history_count - 1);
}

/* Whether the thread has a history, which is made on first need. */
static inline bool gc_has_history(struct gc_thread *thread)
{
	if (!thread->history && thread == gc_this_thread)
		gc_store(thread->history, gc_zalloc_aligned(GC_HISTORY_LENGTH * sizeof(*thread->history)));
	return thread->history;
}
