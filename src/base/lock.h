/* Every lock in gpucheck, in the order in which they may nest. None is held across a driver call. */
#pragma once

#include "base/compiler.h"

enum gc_lock {
	GC_LOCK_STATE,
	GC_LOCK_ELFUTILS,
	GC_LOCK_REPORT,
	GC_LOCK_STACKS,
	GC_LOCK_THREADS,
	/* Around whatever may call dl_iterate_phdr, whose own lock would stay held in a forked child. */
	GC_LOCK_LOADER,
	GC_LOCK_COUNT,
};

/*
 * The calling thread's. A call that comes in while it holds one, from a signal handler, a fork handler or the program's
 * malloc, must go unchecked.
 */
extern GC_THREAD_LOCAL unsigned gc_locks_held;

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
