#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

enum { CACHE_LINE = 64 };

static atomic_bool ran_out;

void *gc_allocated(void *memory)
{
	if (!memory)
		ran_out = true;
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

bool gc_ran_out_of_memory(void)
{
	return ran_out;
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

void *gc_pool_take(struct gc_pool *pool)
{
	void **record = pool->free;

	if (!record)
		return carve(pool);
	pool->free = *record;
	return memset(record, 0, pool->size);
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
