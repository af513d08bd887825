#pragma once

#include "base/module.h"
#include "cuda/headers.h"
#include "preload/thread.h"

struct gc_thread {
	struct gc_thread_base base;
	CUcontext current;		/* the top of the context stack, or NULL where the driver has to be asked */
	unsigned captures;		/* that it began and that have not ended */
	bool launch_reported;		/* by the runtime layer, which is still inside that launch */
	bool relaxed;			/* its capture mode */
	struct gc_past_launch *history; /* a ring */
	uint64_t history_count;
	int *errno_location;
	struct gc_lookups { /* its latest run of cuGetProcAddress calls from one module */
		struct gc_module module;
		unsigned count;
		int newest_version;
	} lookups;
};

/* NULL until the thread's first call that finds a driver. */
extern GC_THREAD_LOCAL struct gc_thread *gc_this_thread;

/* Starts whatever has not started: the process, the driver's binding, this thread's record. Never returns NULL. */
GC_COLD struct gc_thread *gc_thread_start(void);

/* The next record, in use or not, or the first for NULL. */
const struct gc_thread *gc_thread_next(const struct gc_thread *thread);
