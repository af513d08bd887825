/* Every lock in gpucheck but GUARD's for each context, in the order in which they may nest. None is held across a
 * driver call. */
#pragma once

#include "base/compiler.h"

enum { GC_POOL_LOCKS = 16 };

enum gc_lock {
	GC_LOCK_STATE,
	GC_LOCK_FIRST_POOL, /* each for some of the pools that programs declare; hold one at a time */
	GC_LOCK_WATCHES = GC_LOCK_FIRST_POOL + GC_POOL_LOCKS,
	GC_LOCK_ORDER,
	GC_LOCK_ELFUTILS,
	GC_LOCK_REPORT,
	GC_LOCK_STACKS,
	GC_LOCK_THREADS,
	GC_LOCK_DEVICES,
	GC_LOCK_ZONES,
	GC_LOCK_COUNT,
};

extern GC_THREAD_LOCAL unsigned gc_locks_held;
extern atomic_bool gc_skipped_a_call;

/* A call that comes in while its thread holds a lock, from a signal handler or an allocator, has to go unchecked. */
GC_INLINE bool gc_must_skip_call(void)
{
	if (gc_likely(!gc_locks_held))
		return false;
	gc_skipped_a_call = true;
	return true;
}

void gc_lock(enum gc_lock lock);
void gc_unlock(enum gc_lock lock);

/* Around fork, so that the child inherits no half-made change. */
void gc_lock_all(void);
void gc_unlock_all(void);
void gc_unlock_all_in_child(void);

/* Holds off a fork, and nothing else, while dl_iterate_phdr may run, whose own lock would stay held in the child. */
void gc_enter_loader(void);
void gc_leave_loader(void);

static inline void gc_unlock_at_scope_end(const enum gc_lock *lock)
{
	gc_unlock(*lock);
}

/* Holds `lock` until the enclosing block ends. */
#define GC_LOCKED(lock) GC_LOCKED_ON_LINE(lock, __LINE__)
#define GC_LOCKED_ON_LINE(lock, line) GC_LOCKED_AS(lock, line)
#define GC_LOCKED_AS(lock, line) \
	__attribute__((cleanup(gc_unlock_at_scope_end), unused)) const enum gc_lock held_##line = (gc_lock(lock), lock)
