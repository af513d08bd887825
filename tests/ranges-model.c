/* Holds the index of address ranges to a plain list, on seeded random changes. Prints TAP. */
#include <stdio.h>
#include <stdlib.h>

#include "base/ranges.h"

enum { ENTRIES = 300, STEPS = 20000 };

static struct gc_ranges ranges;
static struct gc_range_entry entries[ENTRIES]; /* those of size 0 are not in the index */

static uint64_t below(uint64_t limit)
{
	return ((uint64_t)lrand48() << 31 | lrand48()) % limit;
}

static struct gc_range_entry *first_in_list(struct gc_range span)
{
	struct gc_range_entry *first = NULL;

	for (struct gc_range_entry *entry = entries; entry < entries + ENTRIES; entry++)
		if (entry->range.size && entry->range.start < span.start + span.size &&
		    span.start < entry->range.start + entry->range.size &&
		    (!first || entry->range.start < first->range.start))
			first = entry;
	return first;
}

/* Around a border between regions, which is one at every level. */
static struct gc_range random_range(uint64_t unit)
{
	uint64_t start = (UINT64_C(1) << 40) + (below(8 * ENTRIES) - 4 * ENTRIES) * unit;

	return (struct gc_range){ start, 1 + below((below(20) ? 4 : 200) * unit) };
}

static void change(struct gc_range_entry *entry, struct gc_range range)
{
	if (entry->range.size) {
		gc_ranges_remove(&ranges, entry);
		entry->range.size = 0;
	} else if (!first_in_list(range)) {
		entry->range = range;
		gc_ranges_insert(&ranges, entry);
	}
}

static bool agrees_at(uint64_t address)
{
	return gc_ranges_find(&ranges, address) == first_in_list((struct gc_range){ address, 1 });
}

static bool agrees_throughout(uint64_t unit)
{
	for (int step = 0; step < STEPS; step++) {
		struct gc_range span = random_range(unit);
		struct gc_range edges = entries[below(ENTRIES)].range;

		change(&entries[below(ENTRIES)], random_range(unit));
		if (gc_ranges_first_in(&ranges, span) != first_in_list(span) || !agrees_at(span.start))
			return false;
		if (edges.size && !(agrees_at(edges.start - 1) && agrees_at(edges.start) &&
				    agrees_at(edges.start + edges.size - 1) && agrees_at(edges.start + edges.size)))
			return false;
	}
	return true;
}

int main(void)
{
	static const uint64_t units[] = { 1, 16, 512, 4096, 100000, 1 << 20 };

	srand48(1);
	for (size_t i = 0; i < GC_COUNT(units); i++)
		printf("%s %zu - ranges in units of %zu bytes\n", agrees_throughout(units[i]) ? "ok" : "not ok", i + 1,
		       (size_t)units[i]);
	printf("1..%zu\n", GC_COUNT(units));
	return EXIT_SUCCESS;
}
