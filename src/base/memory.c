#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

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

void *gc_pool_take(struct gc_pool *pool)
{
	void **record = pool->free;

	if (!record)
		return gc_zalloc(pool->size);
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
