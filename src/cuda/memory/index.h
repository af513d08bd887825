/*
 * What allocations.c and pool.c have in common: keeping blocks in a shadow table, and remembering the freed ones. Index
 * 0 has the allocations. The parts are spread over the others, each with its own lock, records and memory of freed
 * blocks. All of this needs the index's lock held.
 */
#pragma once

#include "base/lock.h"
#include "cuda/memory/block.h"

/* What is known of a block when it is handed out. */
struct gc_new_block {
	struct gc_range range;
	uint8_t kind;
	int8_t device;
	bool is_io_memory;
	uint64_t reached_by;
	struct gc_context *context;
	struct gc_object *owner;
	struct gc_origin allocated;
	gc_stamp ready;
};

static inline enum gc_lock gc_index_lock(unsigned index)
{
	return index ? GC_LOCK_FIRST_POOL + index - 1 : GC_LOCK_STATE;
}

/* Needs no lock. Allocations that may share a granule or a part get the same index. */
unsigned gc_index_for_parts(const struct gc_block *allocation);

/* The block at that address, live or freed, or NULL. */
struct gc_block *gc_index_at(unsigned index, uint64_t address);
/*
 * In place of whatever it overlaps, of which `at_start` is the block at its start. A part inherits the unfinished uses
 * of that. NULL for lack of memory.
 */
struct gc_block *gc_index_add(unsigned index, const struct gc_new_block *draft, struct gc_block *at_start);
/* An `origin` with no thread says that the free was not seen. */
void gc_index_mark_freed(struct gc_block *block, const struct gc_origin *origin);
void gc_index_forget(struct gc_block *block);
void gc_index_unpin(struct gc_block *block);

/* The live allocation after `block`, or the first for NULL. */
struct gc_block *gc_allocations_next(const struct gc_block *block);

/* Each block in view within `span`. The body may forget it. */
#define GC_FOREACH_BLOCK(block, shadow, span)                                               \
	for (struct gc_range left_ = (span), *seen_ = NULL;                                 \
	     gc_shadow_can_hold(left_) && (seen_ = gc_shadow_next(shadow, &left_, seen_));) \
		for (struct gc_block *block = (struct gc_block *)seen_; block; (block) = NULL)
