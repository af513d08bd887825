/* Each thread's last launches, for when a fault surfaces later, often on another thread. */
#pragma once

#include "cuda/memory/block.h"

/* The entry to fill in, which gc_history_commit then adds. */
GC_INLINE struct gc_past_launch *gc_history_next(struct gc_thread *thread)
{
	return &thread->history[thread->history_count % GC_HISTORY_LENGTH];
}

GC_INLINE void gc_history_describe(struct gc_past_launch *next, const struct gc_object *object,
				   const struct gc_stream *stream, uint64_t position)
{
	next->object = object;
	next->stream = stream;
	next->position = position;
	next->serial = object->entry.serial;
	next->ticks = gc_peek(gc_ticks);
}

GC_INLINE void gc_history_commit(struct gc_thread *thread)
{
	gc_count(thread->history_count);
}

static inline void gc_history_retract(struct gc_thread *thread)
{
	gc_store(thread->history_count, thread->history_count - 1);
}
