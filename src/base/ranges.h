/*
 * Finds which of a set of disjoint address ranges holds an address, in a bounded number of steps: a radix tree with two
 * wide levels down to 2 MiB, and narrow ones below that only where ranges share a slot.
 *
 * Writers hold a lock of the caller's. A reader needs none if ranges are never freed (see gc_pool), but may then miss
 * while a writer is busy.
 */
#pragma once

#include "base/memory.h"

enum {
	GC_ADDRESS_BITS = 48,
	GC_RANGES_TOP_SHIFT = 35,
	GC_RANGES_LEAF_SHIFT = 21,
	GC_RANGES_LEAF_SLOTS = 1 << (GC_RANGES_TOP_SHIFT - GC_RANGES_LEAF_SHIFT),
	GC_RANGES_NODE_BITS = 4,
	GC_RANGES_NODE_SLOTS = 1 << GC_RANGES_NODE_BITS,
	GC_RANGES_NODE_TAG = 1,
};

struct gc_range {
	uint64_t start;
	uint64_t size;
};

/* A slot is 0, the one range that touches its span, or a tagged node that divides the span. */
struct gc_range_node {
	void *next_free;
	uintptr_t slots[GC_RANGES_NODE_SLOTS];
};

struct gc_ranges {
	uintptr_t *leaves[1 << (GC_ADDRESS_BITS - GC_RANGES_TOP_SHIFT)];
	struct gc_pool nodes;
};

GC_INLINE unsigned gc_ranges_shift_below(unsigned shift)
{
	return shift > GC_RANGES_NODE_BITS ? shift - GC_RANGES_NODE_BITS : 0;
}

/* The only range that can hold `address`, though it may not, or NULL. */
GC_INLINE struct gc_range *gc_ranges_candidate(const struct gc_ranges *ranges, uint64_t address)
{
	const uintptr_t *leaf = gc_load(ranges->leaves[(address >> GC_RANGES_TOP_SHIFT) % GC_COUNT(ranges->leaves)]);
	uintptr_t slot = gc_likely(leaf) ? gc_load(leaf[(address >> GC_RANGES_LEAF_SHIFT) % GC_RANGES_LEAF_SLOTS]) : 0;

	/* Computed, because reading each node's own shift would be one more cache miss to wait for. */
	for (unsigned shift = GC_RANGES_LEAF_SHIFT; slot & GC_RANGES_NODE_TAG;) {
		const struct gc_range_node *node = (const struct gc_range_node *)(slot - GC_RANGES_NODE_TAG);

		shift = gc_ranges_shift_below(shift);
		slot = gc_load(node->slots[(address >> shift) % GC_RANGES_NODE_SLOTS]);
	}
	return (struct gc_range *)slot;
}

GC_INLINE struct gc_range *gc_ranges_find(const struct gc_ranges *ranges, uint64_t address)
{
	struct gc_range *range = gc_ranges_candidate(ranges, address);

	return range && address - range->start < range->size ? range : NULL;
}

static inline bool gc_ranges_can_hold(struct gc_range range)
{
	return range.size && !(range.start >> GC_ADDRESS_BITS) &&
	       range.size <= (UINT64_C(1) << GC_ADDRESS_BITS) - range.start;
}

/* For the next three, gc_ranges_can_hold must be true of the range. */

/* It must overlap no other. Without memory, parts of it will not be found. */
void gc_ranges_insert(struct gc_ranges *ranges, struct gc_range *range);
void gc_ranges_remove(struct gc_ranges *ranges, struct gc_range *range);
/* The lowest range that overlaps `span`, or NULL. */
struct gc_range *gc_ranges_first_in(struct gc_ranges *ranges, struct gc_range span);
