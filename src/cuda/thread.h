#pragma once

#include "base/map.h"
#include "base/module.h"
#include "cuda/headers.h"
#include "preload/thread.h"

enum { GC_HISTORY_LENGTH = 128, GC_HISTORY_WORDS = 28 };

/*
 * Only its thread writes it, and a launch with four words writes one cache line. A reader may see an entry half
 * replaced, which at worst misleads a guess.
 */
struct gc_past_launch {
	const struct gc_object *object; /* a function or an executable graph; stale unless it still has `serial` */
	uint64_t stamp;			/* see state/order.h */
	const struct gc_stack *stack;
	uint32_t serial;
	uint32_t ticks;
	uint64_t words[GC_HISTORY_WORDS]; /* at the first slots of the function's signature */
};

struct gc_thread {
	struct gc_thread_base base;
	CUcontext current; /* the top of the context stack, or NULL where the driver has to be asked */
	union {
		struct {
			uint32_t captures;	  /* that it began and that have not ended */
			uint32_t launch_reported; /* by the runtime layer, which is still inside that launch */
		};
		uint64_t needs_full_path; /* for either reason */
	};
	bool relaxed; /* its capture mode */
	uint64_t history_count;
	int *errno_location;
	struct gc_lookups { /* its latest run of cuGetProcAddress calls from one module */
		struct gc_module module;
		unsigned count;
		int newest_version;
	} lookups;
	GC_CACHE_ALIGNED struct gc_past_launch history[GC_HISTORY_LENGTH]; /* a ring; see operations/history.h */
};

/* NULL until the thread's first call that finds a driver. */
extern GC_THREAD_LOCAL struct gc_thread *gc_this_thread;

/* Changes with each launch or replay that the thread makes, and differs between threads. */
static inline uint32_t gc_thread_moment(const struct gc_thread *thread)
{
	return (uint32_t)thread->history_count + thread->base.index * (uint32_t)GC_HASH_MULTIPLIER;
}

/* Starts whatever has not started: the process, the driver's binding, this thread's record. Never returns NULL. */
GC_COLD struct gc_thread *gc_thread_start(void);

/* The next record, in use or not, or the first for NULL. */
const struct gc_thread *gc_thread_next(const struct gc_thread *thread);
