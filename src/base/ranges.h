/*
 * Finds which of a set of disjoint address ranges holds an address, in a bounded number of steps: a radix tree with two
 * wide levels down to a granule, and narrow ones below that only where more than a few ranges share a slot.
 *
 * Writers hold a lock of the caller's. A reader needs none if ranges are never freed (see gc_pool), but may then miss
 * while a writer is busy. An entry that is to be reused gets the size 0, then its start, then its size.
 */
#pragma once

#include "base/memory.h"

enum {
	GC_ADDRESS_BITS = 48,
	GC_REGION_SHIFT = 35,
	GC_GRANULE_SHIFT = 21,
	GC_REGIONS = 1 << (GC_ADDRESS_BITS - GC_REGION_SHIFT),
	GC_GRANULES_PER_REGION = 1 << (GC_REGION_SHIFT - GC_GRANULE_SHIFT),
	GC_RANGES_NODE_BITS = 4,
	GC_RANGES_NODE_SLOTS = 1 << GC_RANGES_NODE_BITS,
	GC_RANGES_NODE_TAG = 1,
	GC_RANGES_PER_SLOT = 4,
};

struct gc_range {
	uint64_t start;
	uint64_t size;
};

struct gc_range_entry {
	struct gc_range range;
	struct gc_range_entry *next; /* the one after it, if that starts in the granule where this one ends */
};

/* A slot is 0, the first entry that touches its span, or a tagged node that divides the span. */
struct gc_range_node {
	void *next_free;
	uintptr_t slots[GC_RANGES_NODE_SLOTS];
};

struct gc_ranges {
	uintptr_t *leaves[GC_REGIONS];
	struct gc_pool nodes;
};

GC_INLINE unsigned gc_ranges_shift_below(unsigned shift)
{
	return shift > GC_RANGES_NODE_BITS ? shift - GC_RANGES_NODE_BITS : 0;
}

/* 0 if no range touches the granule of `address`. */
GC_INLINE uintptr_t gc_ranges_granule(const struct gc_ranges *ranges, uint64_t address)
{
	const uintptr_t *leaf = gc_load(ranges->leaves[(address >> GC_REGION_SHIFT) % GC_REGIONS]);

	return gc_likely(leaf) ? gc_load(leaf[(address >> GC_GRANULE_SHIFT) % GC_GRANULES_PER_REGION]) : 0;
}

GC_INLINE struct gc_range_entry *gc_ranges_find(const struct gc_ranges *ranges, uint64_t address)
{
	uintptr_t slot = gc_ranges_granule(ranges, address);

	/* Computed, because reading each node's own shift would be one more cache miss to wait for. */
	for (unsigned shift = GC_GRANULE_SHIFT; slot & GC_RANGES_NODE_TAG;) {
		const struct gc_range_node *node = (const struct gc_range_node *)(slot - GC_RANGES_NODE_TAG);

		shift = gc_ranges_shift_below(shift);
		slot = gc_load(node->slots[(address >> shift) % GC_RANGES_NODE_SLOTS]);
	}

	struct gc_range_entry *entry = (struct gc_range_entry *)slot;
	for (unsigned left = GC_RANGES_PER_SLOT; entry && left; left--, entry = gc_load(entry->next)) {
		uint64_t start = gc_load(entry->range.start);

		/* Twice, in case the entry was reused in between and the size is another range's. */
		if (address - start < gc_load(entry->range.size))
			return gc_load(entry->range.start) == start ? entry : NULL;
	}
	return NULL;
}

static inline bool gc_ranges_can_hold(struct gc_range range)
{
	return range.size && !(range.start >> GC_ADDRESS_BITS) &&
	       range.size <= (UINT64_C(1) << GC_ADDRESS_BITS) - range.start;
}

/* For the next three, gc_ranges_can_hold must be true of the range. */

/* It must overlap no other. Without memory, it or its neighbours may not be found. */
void gc_ranges_insert(struct gc_ranges *ranges, struct gc_range_entry *entry);
void gc_ranges_remove(struct gc_ranges *ranges, struct gc_range_entry *entry);

/* The lowest entry that overlaps `span`, or NULL. */
struct gc_range_entry *gc_ranges_first_in(struct gc_ranges *ranges, struct gc_range span);
