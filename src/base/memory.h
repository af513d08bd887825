/* Allocation that remembers a failure, so that the report can say that it is incomplete. */
#pragma once

#include "base/compiler.h"

/* Returns its argument, the result of an allocation. */
void *gc_allocated(void *memory);
GC_OUT_OF_LINE void *gc_zalloc(size_t size);
/* For what is never freed. It starts on a cache line. */
void *gc_zalloc_forever(size_t size);

/* NULL for NULL. */
char *gc_strdup(const char *text);

uint64_t gc_allocation_failures(void);
/* Called at each one, under any lock. */
extern void (*gc_on_allocation_failure)(void);

/* Makes room for element number `count` in an array that grows by doubling. */
bool gc_reserve(void *array_address, size_t count, size_t element_size);

/*
 * Records of one size that are reused but never returned to the heap, so that a lock-free reader with a stale pointer
 * still reads a record of the same type. The first word links free records. The caller serializes these calls.
 */
struct gc_pool {
	size_t size;
	void *free;
	char *fresh; /* the rest of the newest slab, which starts on a pair of cache lines */
	size_t fresh_size;
	size_t carved; /* the size of all its slabs */
};

/* Copies whole words, in order, over a record that another thread may be reading. */
void gc_publish(void *record, const void *draft, size_t size);

/* Returns a record that is a copy of `draft`, or NULL. Without a draft, the caller fills it in. */
void *gc_pool_take(struct gc_pool *pool, const void *draft);
void gc_pool_give(struct gc_pool *pool, void *record);

void gc_free_at_scope_end(void *pointer_address);
#define GC_AUTOFREE __attribute__((cleanup(gc_free_at_scope_end)))
