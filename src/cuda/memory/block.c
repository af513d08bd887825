#include "cuda/memory/block.h"

#include <stdlib.h>

#include "base/lock.h"
#include "cuda/memory/accepted.h"
#include "cuda/state/function.h"

enum { FREED_BLOCKS_KEPT = 16384 };

TAILQ_HEAD(block_list, gc_block);

struct gc_ranges gc_blocks;
uint64_t gc_graph_losses;

static struct gc_ranges pool_blocks;
static struct gc_pool records = { .size = sizeof(struct gc_block) };
static struct block_list live = TAILQ_HEAD_INITIALIZER(live);
static struct block_list freed = TAILQ_HEAD_INITIALIZER(freed);
static size_t freed_count;

static struct gc_ranges *index_for(enum gc_memory_kind kind)
{
	return kind == GC_MEMORY_POOL_BLOCK ? &pool_blocks : &gc_blocks;
}

static struct gc_block *find_surely(const struct gc_ranges *index, uint64_t address)
{
	struct gc_range_entry *range = gc_ranges_find(index, address);

	if (range)
		return gc_block_of(range);

	GC_LOCKED(GC_LOCK_STATE);
	return gc_block_of(gc_ranges_find(index, address));
}

struct gc_block *gc_allocation_at(uint64_t address)
{
	return find_surely(&gc_blocks, address);
}

struct gc_block *gc_innermost(struct gc_block *allocation, uint64_t address)
{
	struct gc_block *part = allocation && gc_peek(allocation->divided) && !gc_peek(allocation->freed) ?
					find_surely(&pool_blocks, address) :
					NULL;

	return part ? part : allocation;
}

bool gc_is_host_memory(const struct gc_block *block)
{
	return block->kind == GC_MEMORY_PINNED || block->kind == GC_MEMORY_REGISTERED;
}

struct gc_block *gc_blocks_next(const struct gc_block *block)
{
	return block ? TAILQ_NEXT(block, link) : TAILQ_FIRST(&live);
}

void gc_block_pin(struct gc_block *block)
{
	block->pins++;
}

static void drop_belongings(struct gc_block *block)
{
	if (block->owner)
		gc_object_unpin(block->owner);
	free(block->name);
	free(block->earlier_uses);
}

void gc_block_unpin(struct gc_block *block)
{
	if (--block->pins)
		return;
	drop_belongings(block);
	gc_pool_give(&records, block);
}

static void drop_parts(const struct gc_block *block, const struct gc_origin *origin);

static void drop(struct gc_block *block)
{
	if (!block->entry.range.size)
		return;
	if (block->divided && !block->freed)
		drop_parts(block, &(struct gc_origin){ 0 });
	TAILQ_REMOVE(block->freed ? &freed : &live, block, link);
	freed_count -= block->freed;
	gc_ranges_remove(index_for(block->kind), &block->entry);
	gc_withdraw(block);
	gc_store(block->entry.range.size, 0);
	gc_block_unpin(block);
}

static void mark_freed(struct gc_block *block, const struct gc_origin *origin);

static void drop_parts(const struct gc_block *block, const struct gc_origin *origin)
{
	for (struct gc_range_entry *range;
	     (range = gc_ranges_first_in(&pool_blocks, (struct gc_range){ block->base, block->size }));) {
		struct gc_block *part = gc_block_of(range);

		part->lost_with_mapping = block->kind == GC_MEMORY_MAPPING && (!part->freed || part->kept_for_graph);
		/* The pool can no longer keep it for a graph. */
		part->kept_for_graph = false;
		gc_store(gc_graph_losses, gc_graph_losses + !!part->capture);
		mark_freed(part, origin);
		drop(part);
	}
}

static void mark_freed(struct gc_block *block, const struct gc_origin *origin)
{
	if (origin->thread)
		block->released = *origin;
	if (block->freed)
		return;
	if (block->entry.range.size) {
		TAILQ_REMOVE(&live, block, link);
		TAILQ_INSERT_TAIL(&freed, block, link);
		freed_count++;
	}
	gc_store(block->freed, true);
	gc_withdraw(block);
	block->freed_at = gc_tick();
	block->context = NULL;
	if (block->capture)
		gc_store(gc_graph_losses, gc_graph_losses + 1);
	if (block->divided)
		drop_parts(block, origin);
	while (freed_count > FREED_BLOCKS_KEPT)
		drop(TAILQ_FIRST(&freed));
}

/* A live block in the way was freed unseen, or by a thread that has yet to record it. */
static void make_way(struct gc_block *old, struct gc_range wanted)
{
	uint64_t below = wanted.start - gc_min(wanted.start, old->entry.range.start);
	uint64_t end = old->entry.range.start + old->entry.range.size;
	uint64_t above = end - gc_min(end, wanted.start + wanted.size);
	struct gc_ranges *index = index_for(old->kind);

	if (old->kind != GC_MEMORY_OPAQUE)
		mark_freed(old, &(struct gc_origin){ 0 });
	if (!(below | above) || !old->released.thread) {
		drop(old);
		return;
	}
	gc_ranges_remove(index, &old->entry);
	gc_store(old->entry.range.size, 0);
	if (below <= above)
		gc_store(old->entry.range.start, end - above);
	gc_store(old->entry.range.size, gc_max(below, above));
	gc_ranges_insert(index, &old->entry);
}

/* Allocators mostly hand out the very range that was just freed, whose record can then stay in the index. */
static struct gc_block *take_over(struct gc_block *old, struct gc_range range)
{
	if (!old || !old->freed || old->pins > 1 || old->entry.range.start != range.start ||
	    old->entry.range.size != range.size)
		return NULL;
	TAILQ_REMOVE(&freed, old, link);
	freed_count--;
	drop_belongings(old);
	return old;
}

struct gc_block *gc_block_add(struct gc_block *draft)
{
	struct gc_range range = { draft->base, draft->size };
	struct gc_ranges *index = index_for(draft->kind);

	if (!gc_ranges_can_hold(range))
		return NULL;

	GC_LOCKED(GC_LOCK_STATE);
	struct gc_block *block = take_over(gc_block_of(gc_ranges_find(index, range.start)), range);
	bool indexed = block;

	draft->entry = indexed ? block->entry : (struct gc_range_entry){ .range = range };
	draft->pins = 1;
	for (struct gc_range_entry *old; !indexed && (old = gc_ranges_first_in(index, range));)
		make_way(gc_block_of(old), range);
	if (indexed)
		gc_publish(block, draft, sizeof(*block));
	else if (!(block = gc_pool_take(&records, draft)))
		return NULL;
	if (block->owner)
		gc_object_pin(block->owner);
	TAILQ_INSERT_TAIL(&live, block, link);
	if (!indexed)
		gc_ranges_insert(index, &block->entry);
	return block;
}

struct gc_block *gc_block_hold(enum gc_memory_kind kind, uint64_t base)
{
	GC_LOCKED(GC_LOCK_STATE);
	struct gc_block *block = gc_block_of(gc_ranges_find(index_for(kind), base));

	if (!block || block->freed || block->base != base)
		return NULL;
	gc_block_pin(block);
	return block;
}

static void release(struct gc_block *block, const struct gc_origin *origin)
{
	/* Unregistered memory is ordinary host memory again, and opaque memory may come back unseen. */
	bool remembered = block->kind != GC_MEMORY_REGISTERED && block->kind != GC_MEMORY_OPAQUE;

	if (remembered)
		mark_freed(block, origin);
	else
		drop(block);
}

void gc_block_let_go(struct gc_block *block, const struct gc_origin *origin)
{
	if (!block)
		return;

	GC_LOCKED(GC_LOCK_STATE);
	if (origin)
		release(block, origin);
	gc_block_unpin(block);
}

void gc_block_forget(struct gc_block *block)
{
	GC_LOCKED(GC_LOCK_STATE);
	drop(block);
}

void gc_blocks_free_with(const struct gc_object *owner, const struct gc_origin *origin)
{
	/* Steps from the last block kept, since freeing one also takes its pool blocks, which come later, off the list.
	 */
	for (struct gc_block *block = TAILQ_FIRST(&live), *previous = NULL; block; block = gc_blocks_next(previous)) {
		if (block->owner == owner || (const void *)block->context == owner)
			release(block, origin);
		else
			previous = block;
	}
}

struct gc_block *gc_blocks_take_from(struct gc_range *span)
{
	struct gc_block *block = gc_ranges_can_hold(*span) ? gc_block_of(gc_ranges_first_in(&gc_blocks, *span)) : NULL;

	if (block) {
		uint64_t step = gc_min(span->size, block->entry.range.start + block->entry.range.size - span->start);

		*span = (struct gc_range){ span->start + step, span->size - step };
	}
	return block;
}

void gc_blocks_unmap(struct gc_range span, const struct gc_origin *origin)
{
	GC_LOCKED(GC_LOCK_STATE);
	for (struct gc_block *block; (block = gc_blocks_take_from(&span));)
		if (!block->freed)
			release(block, origin);
}

static void doubt_access(struct gc_block *block)
{
	gc_store(block->reached_by, 0);
	gc_withdraw(block);
}

void gc_blocks_doubt_access(const struct gc_range *span)
{
	struct gc_range left = span ? *span : (struct gc_range){ 0 };
	struct gc_block *block = NULL;
	GC_LOCKED(GC_LOCK_STATE);

	while ((block = span ? gc_blocks_take_from(&left) : gc_blocks_next(block)))
		doubt_access(block);
}

void gc_block_set_name(uint64_t address, const char *name)
{
	struct gc_block *block = gc_innermost(gc_allocation_at(address), address);
	GC_LOCKED(GC_LOCK_STATE);

	if (!block || !block->entry.range.size)
		return;
	free(block->name);
	block->name = gc_strdup(name);
}

struct gc_block gc_block_snapshot(const struct gc_block *block, char **name, char **last_kernel)
{
	GC_LOCKED(GC_LOCK_STATE);
	const struct gc_function *kernel = block->last_kernel;

	if (name)
		*name = block->pins ? gc_strdup(block->name) : NULL;
	if (last_kernel)
		*last_kernel = kernel && kernel->object.entry.serial == block->last_kernel_serial ?
				       gc_strdup(kernel->name) :
				       NULL;
	return *block;
}
