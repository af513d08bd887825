#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

enum { CACHE_LINE = 64 };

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

void *gc_zalloc_forever(size_t size)
{
	/* Each starts with the address of the one before, which keeps it reachable for leak checkers. */
	static void *_Atomic newest;
	size_t lines = 1 + (size + CACHE_LINE - 1) / CACHE_LINE;
	void **memory = gc_allocated(aligned_alloc(CACHE_LINE, lines * CACHE_LINE));

	if (!memory)
		return NULL;
	*memory = atomic_exchange(&newest, memory);
	return memset((char *)memory + CACHE_LINE, 0, size);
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
	enum { SLAB_SIZE = 16 << 10 };

	if (pool->fresh_size < pool->size) {
		if (!(pool->fresh = gc_zalloc_forever(SLAB_SIZE)))
			return NULL;
		pool->fresh_size = SLAB_SIZE;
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
