#include "cuda/memory/allocations.h"

#include <stdlib.h>

#include "cuda/state/uploads.h"

static struct gc_block *add(struct gc_new_block *draft)
{
	/* A mapping has no access until it is given some. */
	if (draft->device >= 0 && draft->kind != GC_MEMORY_MAPPING)
		draft->reached_by = UINT64_C(1) << draft->device;
	return gc_shadow_can_hold(draft->range) ? gc_index_add(0, draft, gc_index_at(0, draft->range.start)) : NULL;
}

struct gc_block *gc_allocation_add(struct gc_new_block draft)
{
	GC_LOCKED(GC_LOCK_STATE);

	return add(&draft);
}

void gc_global_add(struct gc_new_block draft, struct gc_code_module *module)
{
	GC_LOCKED(GC_LOCK_STATE);

	draft.owner = &module->object;
	if (gc_reserve(&module->globals, module->global_count, sizeof(*module->globals)) && add(&draft))
		module->globals[module->global_count++] = draft.range.start;
}

void gc_graph_allocation_add(struct gc_range range, struct gc_origin origin)
{
	gc_allocation_add(
		(struct gc_new_block){ .range = range, .kind = GC_MEMORY_OPAQUE, .device = -1, .allocated = origin });
}

struct gc_block *gc_allocation_hold(uint64_t start)
{
	GC_LOCKED(GC_LOCK_STATE);
	struct gc_block *block = gc_allocation_peek(start);

	if (!block || gc_is_freed(block) || block->range.start != start)
		return NULL;
	if (gc_is_host_memory(block))
		gc_uploads_forget(block->range);
	block->pins++;
	return block;
}

static void release(struct gc_block *block, const struct gc_origin *origin)
{
	/* Unregistered memory is ordinary host memory again, and opaque memory may come back unseen. */
	bool remembered = block->kind != GC_MEMORY_REGISTERED && block->kind != GC_MEMORY_OPAQUE;

	if (remembered)
		gc_index_mark_freed(block, origin);
	else
		gc_index_forget(block);
}

void gc_allocation_let_go(struct gc_block *block, const struct gc_origin *origin)
{
	if (!block)
		return;

	GC_LOCKED(GC_LOCK_STATE);
	if (origin)
		release(block, origin);
	gc_index_unpin(block);
}

void gc_allocation_forget(struct gc_block *block)
{
	GC_LOCKED(GC_LOCK_STATE);

	gc_index_forget(block);
}

void gc_allocations_unmap(struct gc_range span, const struct gc_origin *origin)
{
	GC_LOCKED(GC_LOCK_STATE);

	GC_FOREACH_BLOCK(block, &gc_allocations, span)
		if (!gc_is_freed(block))
			release(block, origin);
}

static void doubt_one(struct gc_block *block)
{
	gc_store(block->reached_by, 0);
	gc_watches_alert(&block->watches);
}

static void doubt_access(struct gc_block *allocation)
{
	doubt_one(allocation);
	if (allocation->state != GC_BLOCK_DIVIDED)
		return;

	GC_LOCKED(gc_index_lock(gc_index_for_parts(allocation)));
	GC_FOREACH_BLOCK(part, &gc_parts, allocation->range)
		doubt_one(part);
}

void gc_allocations_doubt_access(struct gc_range span)
{
	GC_LOCKED(GC_LOCK_STATE);

	GC_FOREACH_BLOCK(block, &gc_allocations, span)
		doubt_access(block);
}

void gc_allocations_doubt_all_access(void)
{
	for (struct gc_block *block = NULL; (block = gc_allocations_next(block));)
		doubt_access(block);
}

void gc_allocations_free_in(const struct gc_context *context, const struct gc_origin *origin)
{
	for (struct gc_block *block = gc_allocations_next(NULL), *next; block; block = next) {
		next = gc_allocations_next(block);
		if (block->context == context)
			release(block, origin);
	}
}

void gc_globals_free(struct gc_code_module *module, const struct gc_origin *origin)
{
	for (size_t i = 0; i < module->global_count; i++) {
		struct gc_block *block = gc_allocation_peek(module->globals[i]);

		if (block && !gc_is_freed(block) && block->owner == &module->object)
			release(block, origin);
	}
	free(module->globals);
	module->globals = NULL;
	module->global_count = 0;
}
