/* What include/gpucheck.h calls. */
#include <stdlib.h>

#include "base/keep-errno.h"
#include "base/lock.h"
#include "cuda/graphs/capture.h"
#include "cuda/memory/accepted.h"

GC_EXPORT void gpucheck_pool_alloc(const void *address, size_t size);
GC_EXPORT void gpucheck_pool_free(const void *address);
GC_EXPORT void gpucheck_pool_keep_for_graph(const void *address);
GC_EXPORT void gpucheck_name_buffer(const void *address, const char *name);
GC_EXPORT void gpucheck_name_stream(const void *handle, const char *name);

static struct gc_origin origin_here(void)
{
	return (struct gc_origin){
		.stack = gc_options.full_origins ? gc_stack_here() : NULL,
		.thread = (gc_this_thread ? gc_this_thread : gc_thread_start())->base.id,
	};
}

void gpucheck_pool_alloc(const void *address, size_t size)
{
	if (gc_must_skip_call())
		return;

	GC_KEEP_ERRNO;
	struct gc_block draft = {
		.base = (uintptr_t)address, .size = size, .kind = GC_MEMORY_POOL_BLOCK, .allocated = origin_here()
	};
	struct gc_place place = gc_place_of(draft.base, NULL);
	const struct gc_block *first = place.allocation;
	struct gc_range span = { draft.base, size };

	if (!first || first->freed)
		return;
	/* A pool within a pool's block: only the outer one is followed. */
	if (place.block != first && !place.block->freed &&
	    size <= place.block->size - (draft.base - place.block->base)) {
		place.block->inner_blocks += place.block->base == draft.base;
		return;
	}
	draft.device = (int8_t)(gc_is_host_memory(first) ? -1 : first->device);
	gc_block_add(&draft);

	/* In virtual memory, a block can lie across several mappings. */
	GC_LOCKED(GC_LOCK_STATE);
	for (struct gc_block *allocation; (allocation = gc_blocks_take_from(&span));) {
		gc_store(allocation->divided, true);
		gc_withdraw(allocation);
	}
}

void gpucheck_pool_free(const void *address)
{
	if (gc_must_skip_call())
		return;

	GC_KEEP_ERRNO;
	struct gc_block *block = gc_block_hold(GC_MEMORY_POOL_BLOCK, (uintptr_t)address);
	struct gc_origin origin = origin_here();

	if (block && block->inner_blocks) {
		block->inner_blocks--;
		gc_block_let_go(block, NULL);
		return;
	}
	/* A temporary of the graph that is being captured: the pool goes on holding it for that graph. */
	if (block && block->capture &&
	    (gc_is_being_captured(block->capture) || (gc_this_thread && gc_this_thread->captures)))
		block->kept_for_graph = true;
	gc_block_let_go(block, &origin);
}

void gpucheck_pool_keep_for_graph(const void *address)
{
	if (gc_must_skip_call())
		return;

	GC_KEEP_ERRNO;
	struct gc_block *block = gc_innermost(gc_allocation_at((uintptr_t)address), (uintptr_t)address);

	if (block && block->kind == GC_MEMORY_POOL_BLOCK)
		block->kept_for_graph = true;
}

void gpucheck_name_buffer(const void *address, const char *name)
{
	if (gc_must_skip_call())
		return;

	GC_KEEP_ERRNO;
	gc_block_set_name((uintptr_t)address, name);
}

void gpucheck_name_stream(const void *handle, const char *name)
{
	if (gc_must_skip_call())
		return;

	GC_KEEP_ERRNO;
	struct gc_stream *stream = gc_object_find(GC_KIND_CUstream, handle);
	GC_LOCKED(GC_LOCK_STATE);

	if (!stream)
		return;
	free(stream->name);
	stream->name = gc_strdup(name);
}
