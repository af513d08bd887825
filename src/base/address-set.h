/*
 * A set of 512-byte units of the address space, with a test of three loads and no branch. It is for a cache: it may
 * lose members, when memory is short or a neighbour is removed. Writers hold a lock of the caller's; readers need none.
 */
#pragma once

#include "base/ranges.h"

enum {
	GC_UNIT_SHIFT = 9,
	GC_UNIT = 1 << GC_UNIT_SHIFT,
	GC_WORDS_PER_GRANULE = 1 << (GC_GRANULE_SHIFT - GC_UNIT_SHIFT - 6)
};

/* Each link is a distance from gc_no_addresses, so that 0 leads to an empty table. Tables are never freed. */
struct gc_address_set {
	uintptr_t regions[GC_REGIONS];
};

extern uintptr_t gc_no_addresses[GC_GRANULES_PER_REGION];

GC_INLINE uintptr_t *gc_address_table(uintptr_t link)
{
	return (uintptr_t *)((uintptr_t)gc_no_addresses + link);
}

/* Only the low GC_ADDRESS_BITS count. */
GC_INLINE bool gc_address_set_has(const struct gc_address_set *set, uint64_t address)
{
	const uintptr_t *granules = gc_address_table(gc_peek(set->regions[(address >> GC_REGION_SHIFT) % GC_REGIONS]));
	const uintptr_t *words =
		gc_address_table(gc_peek(granules[(address >> GC_GRANULE_SHIFT) % GC_GRANULES_PER_REGION]));

	return gc_peek(words[(address >> (GC_UNIT_SHIFT + 6)) % GC_WORDS_PER_GRANULE]) >>
		       (address >> GC_UNIT_SHIFT) % 64 &
	       1;
}

/* These take every unit that the range touches. gc_ranges_can_hold must be true of it. */
void gc_address_set_add(struct gc_address_set *set, struct gc_range range);
void gc_address_set_remove(struct gc_address_set *set, struct gc_range range);
