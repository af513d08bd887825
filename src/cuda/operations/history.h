/* Each thread's last launches, for when a fault surfaces later, often on another thread. */
#pragma once

#include "cuda/memory/block.h"

/* The entry that the thread's next launch will get. Its words are filled in as the launch is described. */
GC_INLINE struct gc_past_launch *gc_history_next(struct gc_thread *thread)
{
	return &thread->history[thread->history_count % GC_HISTORY_LENGTH];
}

GC_INLINE void gc_history_add(struct gc_thread *thread, const struct gc_object *launched, gc_stamp stamp,
			      const struct gc_stack *stack)
{
	struct gc_past_launch *next = gc_history_next(thread);

	next->object = launched;
	next->stamp = stamp;
	next->stack = stack;
	next->serial = launched->entry.serial;
	next->ticks = gc_peek(gc_ticks);
	gc_count(thread->history_count);
}
