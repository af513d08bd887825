/* Holds the shadow table to a plain array with an owner for each piece of memory, on seeded random changes. Prints TAP.
 */
#include <stdio.h>
#include <stdlib.h>

#include "base/shadow.h"

enum { RANGES = 300, PIECES = 3000, STEPS = 20000 };

static struct gc_shadow shadow;
static struct gc_pool nodes;
static struct gc_range ranges[RANGES]; /* those of size 0 are not in the table */
static struct gc_range *owners[PIECES];
static uint64_t piece_size;

static uint64_t below(uint64_t limit)
{
	return lrand48() % limit;
}

/* Around a border between regions, which is one at every level. */
static uint64_t address_of(size_t piece)
{
	return (UINT64_C(1) << 40) + (piece - PIECES / 2) * piece_size;
}

static size_t piece_at(uint64_t address)
{
	return (address - address_of(0)) / piece_size;
}

static struct gc_range random_range(void)
{
	size_t length = 1 + below(below(20) ? 4 : 200);

	return (struct gc_range){ address_of(below(PIECES - length)), length * piece_size };
}

static void take_out(struct gc_range *range)
{
	gc_shadow_remove(&shadow, &nodes, range);
	for (size_t i = piece_at(range->start); i < piece_at(gc_range_end(*range)); i++)
		owners[i] = owners[i] == range ? NULL : owners[i];
	range->size = 0;
}

static void put_in(struct gc_range *range)
{
	*range = random_range();
	gc_shadow_insert(&shadow, &nodes, range);
	for (size_t i = piece_at(range->start); i < piece_at(gc_range_end(*range)); i++)
		owners[i] = range;
}

static bool agrees_in(struct gc_range span)
{
	struct gc_range left = span;
	struct gc_range *last = NULL;

	for (size_t i = piece_at(span.start); i < piece_at(gc_range_end(span)); i++) {
		if (gc_shadow_find(&shadow, address_of(i)) != owners[i] ||
		    gc_shadow_find(&shadow, address_of(i + 1) - 1) != owners[i])
			return false;
		if (owners[i] && owners[i] != last && (last = gc_shadow_next(&shadow, &left, last)) != owners[i])
			return false;
	}
	return !gc_shadow_next(&shadow, &left, last);
}

static bool is_bare(void)
{
	for (size_t region = 0; region < GC_REGIONS; region++)
		for (size_t i = 0; shadow.regions[region] && i < GC_GRANULES_PER_REGION; i++)
			if (shadow.regions[region][i])
				return false;
	return true;
}

static bool agrees_throughout(void)
{
	bool agrees = true;

	for (int step = 0; step < STEPS && agrees; step++) {
		struct gc_range *range = &ranges[below(RANGES)];

		(range->size ? take_out : put_in)(range);
		agrees = agrees_in(random_range());
	}
	for (struct gc_range *range = ranges; range < ranges + RANGES; range++)
		if (range->size)
			take_out(range);
	return agrees && is_bare();
}

int main(void)
{
	static const uint64_t sizes[] = { 1, 16, 512, 4096, 100001, 1 << 20 };

	srand48(1);
	for (size_t i = 0; i < GC_COUNT(sizes); i++) {
		piece_size = sizes[i];
		printf("%s %zu - ranges in units of %zu bytes\n", agrees_throughout() ? "ok" : "not ok", i + 1,
		       (size_t)piece_size);
	}
	printf("1..%zu\n", GC_COUNT(sizes));
	return EXIT_SUCCESS;
}
