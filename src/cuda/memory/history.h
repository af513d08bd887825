/* Each thread's last launches, for when a fault surfaces later, often on another thread. */
#pragma once

#include "cuda/memory/block.h"

enum { GC_HISTORY_LENGTH = 128, GC_HISTORY_WORDS = 8 };

struct gc_past_launch {
	const struct gc_object *object; /* a function or an executable graph; stale unless it still has `serial` */
	const struct gc_stream *stream;
	const struct gc_stack *stack; /* only where the options ask for it */
	uint64_t position;	      /* among the stream's operations */
	uint32_t serial;
	uint32_t syncs; /* its context's, at the time */
	uint32_t frees;
	uint64_t words[GC_HISTORY_WORDS]; /* at the first slots of the function's signature */
};

/* Only its thread writes it. A reader may see an entry half replaced, which at worst misleads a guess. */
struct gc_history {
	uint64_t count;
	struct gc_past_launch launches[GC_HISTORY_LENGTH];
};

/* The entry to fill in, which gc_history_commit then adds. */
GC_INLINE struct gc_past_launch *gc_history_next(struct gc_history *history)
{
	return &history->launches[history->count % GC_HISTORY_LENGTH];
}

GC_INLINE void gc_history_commit(struct gc_history *history, const struct gc_object *object,
				 const struct gc_stream *stream, const struct gc_stack *stack)
{
	struct gc_past_launch *launch = gc_history_next(history);

	launch->object = object;
	launch->stream = stream;
	launch->stack = stack;
	launch->position = stream->order.enqueued;
	launch->serial = object->serial;
	launch->syncs = stream->object.context->home->order.syncs;
	launch->frees = gc_free_count;
	gc_store(history->count, history->count + 1);
}

/* The thread's history, made on first need. NULL for lack of memory. */
static inline struct gc_history *gc_history_of(struct gc_thread *thread)
{
	if (!thread->history && thread == gc_this_thread)
		gc_store(thread->history, gc_zalloc(sizeof(struct gc_history)));
	return thread->history;
}
