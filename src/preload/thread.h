/* Per-thread records on the heap. An ended thread's record goes to the next new thread, so other threads may read it.
 */
#pragma once

#include <pthread.h>

#include "report/coverage.h"

/* The first member of a front end's record. */
struct gc_thread_base {
	struct gc_counters counters;
	struct gc_thread_pool *pool;
	struct gc_thread_base *next;
	struct gc_thread_base *next_idle;
	unsigned index; /* from 1, unique among the pool's records */
	pid_t id;
};

struct gc_thread_pool {
	size_t record_size;
	void (*on_thread_exit)(void); /* drops the calling thread's pointers to its record */

	struct gc_thread_base *all; /* only ever grows at the front */
	struct gc_thread_base *idle;
	struct gc_thread_pool *next;
	pthread_key_t key;
	bool has_key;
};

/* A record for the calling thread until it ends, as its last owner left it. NULL for lack of memory. */
struct gc_thread_base *gc_thread_acquire(struct gc_thread_pool *pool);

/* In a forked child, whose thread starts over, so that it opens a report of its own. */
void gc_threads_restart(void);
