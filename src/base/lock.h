/* Every lock in gpucheck, in the order in which they may nest. None is held across a driver call. */
#pragma once

enum gc_lock {
	GC_LOCK_STATE,
	GC_LOCK_ELFUTILS,
	GC_LOCK_REPORT,
	GC_LOCK_STACKS,
	GC_LOCK_THREADS,
	GC_LOCK_COUNT,
};

void gc_lock(enum gc_lock lock);
void gc_unlock(enum gc_lock lock);

/* Around fork, so that the child inherits no half-made change. */
void gc_lock_all(void);
void gc_unlock_all(void);

static inline void gc_unlock_at_scope_end(const enum gc_lock *lock)
{
	gc_unlock(*lock);
}

/* Holds `lock` until the enclosing block ends. */
#define GC_LOCKED(lock) \
	__attribute__((cleanup(gc_unlock_at_scope_end), unused)) const enum gc_lock held_##lock = (gc_lock(lock), lock)
