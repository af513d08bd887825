#include "base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { CACHE_LINE = 64, LINE_PAIR = 128, FIRST_SLAB = 16 << 10, HUGE_PAGE = 2 << 20 };

void (*gc_on_allocation_failure)(void);

static _Atomic uint64_t failures;

GC_COLD static void count_failure(void)
{
	failures++;
	if (gc_on_allocation_failure)
		gc_on_allocation_failure();
}

void *gc_allocated(void *memory)
{
	if (!memory)
		count_failure();
	return memory;
}

void *gc_zalloc(size_t size)
{
	return gc_allocated(calloc(1, size));
}

/* Its first word holds the address of the one before, which keeps that reachable for leak checkers. */
static char *allocate_forever(size_t alignment, size_t size)
{
	static void *_Atomic newest;
	void **memory = gc_allocated(aligned_alloc(alignment, size));

	/* A program with this many records visits them at random, and would wait for the TLB each time. */
	if (memory && alignment == HUGE_PAGE)
		madvise(memory, size, MADV_HUGEPAGE);
	if (memory)
		*memory = atomic_exchange(&newest, memory);
	return (char *)memory;
}

void *gc_zalloc_forever(size_t size)
{
	size_t lines = 1 + (size + CACHE_LINE - 1) / CACHE_LINE;
	char *memory = allocate_forever(CACHE_LINE, lines * CACHE_LINE);

	return memory ? memset(memory + CACHE_LINE, 0, size) : NULL;
}

char *gc_strdup(const char *text)
{
	return text ? gc_allocated(strdup(text)) : NULL;
}

uint64_t gc_allocation_failures(void)
{
	return failures;
}

bool gc_reserve(void *array_address, size_t count, size_t element_size)
{
	void **array = array_address;

	/* The array is full exactly when it holds a power of two. */
	if (count & (count - 1))
		return true;

	void *grown = gc_allocated(reallocarray(*array, count ? 2 * count : 1, element_size));
	if (grown)
		*array = grown;
	return grown;
}

static void *carve(struct gc_pool *pool)
{
	if (pool->fresh_size < pool->size) {
		size_t size = gc_min(gc_max(pool->carved, FIRST_SLAB), HUGE_PAGE);
		char *slab = allocate_forever(size == HUGE_PAGE ? HUGE_PAGE : LINE_PAIR, size);

		if (!slab)
			return NULL;
		pool->carved += size;
		pool->fresh = slab + LINE_PAIR;
		pool->fresh_size = size - LINE_PAIR;
	}
	pool->fresh_size -= pool->size;
	pool->fresh += pool->size;
	return pool->fresh - pool->size;
}

void gc_publish(void *record, const void *draft, size_t size)
{
	typedef uint64_t __attribute__((may_alias)) word;

#pragma GCC unroll 4
	for (size_t i = 0; i < size / sizeof(word); i++)
		gc_store(((word *)record)[i], ((const word *)draft)[i]);
}

void *gc_pool_take(struct gc_pool *pool, const void *draft)
{
	void **record = pool->free;

	if (record)
		pool->free = *record;
	else if (!(record = carve(pool)))
		return NULL;
	if (draft)
		gc_publish(record, draft, pool->size);
	return record;
}

void gc_pool_give(struct gc_pool *pool, void *record)
{
	gc_store(*(void **)record, pool->free);
	pool->free = record;
}

void gc_free_at_scope_end(void *pointer_address)
{
	free(*(void **)pointer_address);
}
