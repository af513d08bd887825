#include "base/address-set.h"

enum { GRANULE = 1 << GC_GRANULE_SHIFT };

uintptr_t gc_no_addresses[GC_GRANULES_PER_REGION];

/* Shared by the granules that are wholly in a set, which then need no table of their own. */
static const uintptr_t every_unit[GC_WORDS_PER_GRANULE] = { [0 ... GC_WORDS_PER_GRANULE - 1] = UINTPTR_MAX };

/* A link is no pointer, so this keeps the tables reachable for leak checkers. */
static uintptr_t *newest_table __attribute__((used));

static uintptr_t link_to(const uintptr_t *table)
{
	return (uintptr_t)table - (uintptr_t)gc_no_addresses;
}

static bool make_table(uintptr_t *link, size_t words)
{
	uintptr_t *table = gc_zalloc((words + 1) * sizeof(*table));

	if (!table)
		return false;
	table[words] = (uintptr_t)newest_table;
	newest_table = table;
	gc_store(*link, link_to(table));
	return true;
}

/* From `first` to `last`, which are in one granule. */
static void mark(uintptr_t *words, uint64_t first, uint64_t last, bool member)
{
	unsigned from = first % GRANULE >> GC_UNIT_SHIFT;
	unsigned to = last % GRANULE >> GC_UNIT_SHIFT;

	for (unsigned word = from / 64; word <= to / 64; word++) {
		uintptr_t mask = UINTPTR_MAX;

		if (word == from / 64)
			mask <<= from % 64;
		if (word == to / 64)
			mask &= UINTPTR_MAX >> (63 - to % 64);
		gc_store(words[word], member ? words[word] | mask : words[word] & ~mask);
	}
}

static void change_granule(struct gc_address_set *set, uint64_t first, uint64_t last, bool member)
{
	uintptr_t *region = &set->regions[first >> GC_REGION_SHIFT];

	if (!*region && !(member && make_table(region, GC_GRANULES_PER_REGION)))
		return;

	uintptr_t *granule = &gc_address_table(*region)[(first >> GC_GRANULE_SHIFT) % GC_GRANULES_PER_REGION];
	if (*granule == link_to(every_unit) || (!*granule && last - first == GRANULE - 1))
		gc_store(*granule, member ? link_to(every_unit) : 0);
	else if (*granule || (member && make_table(granule, GC_WORDS_PER_GRANULE)))
		mark(gc_address_table(*granule), first, last, member);
}

static void change(struct gc_address_set *set, struct gc_range range, bool member)
{
	uint64_t last = range.start + range.size - 1;

	for (uint64_t first = range.start; first <= last; first = (first | (GRANULE - 1)) + 1)
		change_granule(set, first, gc_min(last, first | (GRANULE - 1)), member);
}

void gc_address_set_add(struct gc_address_set *set, struct gc_range range)
{
	change(set, range, true);
}

void gc_address_set_remove(struct gc_address_set *set, struct gc_range range)
{
	change(set, range, false);
}
