#include "cuda/thread.h"

#include <errno.h>

#include "base/keep-errno.h"
#include "base/lock.h"
#include "cuda/driver.h"
#include "preload/process.h"

GC_THREAD_LOCAL struct gc_thread *gc_this_thread;

static void forget_record(void)
{
	gc_this_thread = NULL;
}

static struct gc_thread_pool pool = { .record_size = sizeof(struct gc_thread), .on_thread_exit = forget_record };

/* Shared by the threads that have no record, for lack of a driver or of memory. Nothing in it is trusted. */
static int spare_errno;
static struct gc_thread spare = { .errno_location = &spare_errno };

struct gc_thread *gc_thread_start(void)
{
	GC_KEEP_ERRNO;
	struct gc_thread *thread = NULL;

	if (!gc_locks_held && gc_library_bind(&gc_driver)) {
		gc_process_uses_gpu();
		thread = (struct gc_thread *)gc_thread_acquire(&pool);
	}
	if (thread) {
		thread->errno_location = &errno;
		thread->current = NULL;
		thread->relaxed = false;
	}
	gc_this_thread = thread;
	return thread ? thread : &spare;
}

const struct gc_thread *gc_thread_next(const struct gc_thread *thread)
{
	return (const struct gc_thread *)(thread ? thread->base.next : gc_load(pool.all));
}
