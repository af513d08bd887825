#include "preload/thread.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "base/lock.h"
#include "base/memory.h"

static struct gc_thread_pool *pools;

/* If a later destructor calls the driver, the thread acquires a record again and this runs once more. */
static void release(void *record)
{
	struct gc_thread_base *thread = record;

	thread->pool->on_thread_exit();

	GC_LOCKED(GC_LOCK_THREADS);
	thread->next_idle = thread->pool->idle;
	thread->pool->idle = thread;
}

static struct gc_thread_base *take_idle(struct gc_thread_pool *pool)
{
	GC_LOCKED(GC_LOCK_THREADS);
	struct gc_thread_base *thread = pool->idle;

	if (!pool->has_key)
		pool->has_key = pthread_key_create(&pool->key, release) == 0;
	if (thread)
		pool->idle = thread->next_idle;
	return thread;
}

static struct gc_thread_base *create(struct gc_thread_pool *pool)
{
	struct gc_thread_base *thread = gc_zalloc_forever(pool->record_size);

	if (!thread)
		return NULL;
	thread->pool = pool;
	gc_coverage_add_counters(&thread->counters);

	GC_LOCKED(GC_LOCK_THREADS);
	if (!pool->all) {
		pool->next = pools;
		pools = pool;
	}
	thread->next = pool->all;
	thread->index = pool->all ? pool->all->index + 1 : 1;
	gc_store(pool->all, thread);
	return thread;
}

struct gc_thread_base *gc_thread_acquire(struct gc_thread_pool *pool)
{
	struct gc_thread_base *thread = take_idle(pool);

	if (!thread && !(thread = create(pool)))
		return NULL;
	thread->id = (pid_t)syscall(SYS_gettid);
	if (pool->has_key)
		pthread_setspecific(pool->key, thread);
	return thread;
}

void gc_threads_restart(void)
{
	for (const struct gc_thread_pool *pool = pools; pool; pool = pool->next)
		pool->on_thread_exit();
}
