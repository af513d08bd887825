#include "base/address-set.h"

enum { GRANULE = 1 << GC_GRANULE_SHIFT };

/* Shared, and never written once a set exists. */
static uint64_t no_units[GC_WORDS_PER_GRANULE];
static uint64_t all_units[GC_WORDS_PER_GRANULE] = { [0 ... GC_WORDS_PER_GRANULE - 1] = UINT64_MAX };
static uint64_t **no_granules;

/* Side by side, so that they take few pages. */
static struct gc_pool bitmaps = { .size = sizeof(no_units) };

static void *table_of(void *link, size_t count)
{
	void **table = gc_zalloc_forever(count * sizeof(*table));

	for (size_t i = 0; table && i < count; i++)
		table[i] = link;
	return table;
}

struct gc_address_set *gc_address_set_new(void)
{
	if (!no_granules)
		no_granules = table_of(no_units, GC_SET_GRANULES);
	return no_granules ? table_of(no_granules, GC_SET_REGIONS) : NULL;
}

/* From `first` to `last`, which are in one granule. */
static void mark(uint64_t *words, uint64_t first, uint64_t last, bool member)
{
	unsigned from = first % GRANULE >> GC_UNIT_SHIFT;
	unsigned to = last % GRANULE >> GC_UNIT_SHIFT;

	for (unsigned word = from / 64; word <= to / 64; word++) {
		uint64_t mask = UINT64_MAX;

		if (word == from / 64)
			mask <<= from % 64;
		if (word == to / 64)
			mask &= UINT64_MAX >> (63 - to % 64);
		gc_store(words[word], member ? words[word] | mask : words[word] & ~mask);
	}
}

static void change_granule(struct gc_address_set *set, uint64_t first, uint64_t last, bool member)
{
	uint64_t **granules = set->regions[first >> 32];

	if (granules == no_granules && !(member && (granules = table_of(no_units, GC_SET_GRANULES))))
		return;
	gc_store(set->regions[first >> 32], granules);

	uint64_t **granule = &granules[(first >> GC_GRANULE_SHIFT) % GC_SET_GRANULES];
	uint64_t *words = *granule;
	if (words == all_units || (words == no_units && last - first == GRANULE - 1))
		words = member ? all_units : no_units;
	else if (words != no_units || (member && (words = gc_pool_take(&bitmaps, no_units))))
		mark(words, first, last, member);
	if (words)
		gc_store(*granule, words);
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
