/*
 * A set of 512-byte units of the address space, with a test of three loads and no branch. It is for a cache: it may
 * lose members, when memory is short or a neighbour is removed. Writers hold a lock of the caller's; readers need none.
 */
#pragma once

#include "base/ranges.h"

enum {
	/* Split at half a word, so that the first two indexes need no masks. */
	GC_SET_REGIONS = 1 << (GC_ADDRESS_BITS - 32),
	GC_SET_GRANULES = 1 << (32 - GC_GRANULE_SHIFT),

	GC_UNIT_SHIFT = 9,
	GC_UNIT = 1 << GC_UNIT_SHIFT,
	GC_WORDS_PER_GRANULE = 1 << (GC_GRANULE_SHIFT - GC_UNIT_SHIFT - 6)
};

/* No link is NULL: where there are no members, it leads to a shared empty table. Tables are never freed. */
struct gc_address_set {
	uint64_t **regions[GC_SET_REGIONS];
};

/* NULL for lack of memory. */
struct gc_address_set *gc_address_set_new(void);

/* Only the low GC_ADDRESS_BITS count. */
GC_INLINE bool gc_address_set_has(const struct gc_address_set *set, uint64_t address)
{
	uint64_t **granules = gc_peek(set->regions[(uint16_t)(address >> 32)]);
	uint64_t *words = gc_peek(granules[(uint32_t)address >> GC_GRANULE_SHIFT]);

	return gc_peek(words[(address >> (GC_UNIT_SHIFT + 6)) % GC_WORDS_PER_GRANULE]) >>
		       (address >> GC_UNIT_SHIFT) % 64 &
	       1;
}

/* These take every unit that the range touches. gc_ranges_can_hold must be true of it. */
void gc_address_set_add(struct gc_address_set *set, struct gc_range range);
void gc_address_set_remove(struct gc_address_set *set, struct gc_range range);
