#include "base/ranges.h"

/* A slot, and the 2^shift addresses from `start` that it stands for. */
struct place {
	uintptr_t *slot;
	uint64_t start;
	unsigned shift;
};

static struct gc_range_node *node_in(uintptr_t slot)
{
	return slot & GC_RANGES_NODE_TAG ? (struct gc_range_node *)(slot - GC_RANGES_NODE_TAG) : NULL;
}

static uint64_t last_of(struct gc_range range)
{
	return range.start + range.size - 1;
}

static struct gc_range span_of(struct place place)
{
	return (struct gc_range){ place.start, UINT64_C(1) << place.shift };
}

static bool touches(const struct gc_range_entry *entry, struct gc_range span)
{
	return entry && entry->range.start <= last_of(span) && last_of(entry->range) >= span.start;
}

static struct place child_at(struct place parent, uint64_t address)
{
	unsigned shift = gc_ranges_shift_below(parent.shift);
	struct gc_range_node *node = (struct gc_range_node *)(*parent.slot - GC_RANGES_NODE_TAG);

	return (struct place){ &node->slots[(address >> shift) % GC_RANGES_NODE_SLOTS], address >> shift << shift,
			       shift };
}

/* The first of the node's slots from `from` on that `range` touches. Its slot is NULL when there are no more. */
static struct place child_from(struct place parent, struct gc_range range, uint64_t from)
{
	uint64_t start = gc_max(from, range.start);

	return start > gc_min(last_of(range), last_of(span_of(parent))) ? (struct place){ 0 } : child_at(parent, start);
}

#define FOREACH_CHILD(child, parent, range)                                                \
	for (struct place child = child_from(parent, range, (parent).start); (child).slot; \
	     (child) = child_from(parent, range, last_of(span_of(child)) + 1))

static struct gc_range_entry *first_at(struct place place, struct gc_range span)
{
	struct gc_range_entry *entry = (struct gc_range_entry *)*place.slot;

	if (!node_in(*place.slot)) {
		while (entry && last_of(entry->range) < span.start)
			entry = entry->next;
		return touches(entry, span) ? entry : NULL;
	}
	FOREACH_CHILD(child, place, span)
		if ((entry = first_at(child, span)))
			return entry;
	return NULL;
}

/* The last entry that starts below `address`, among those that touch the place. */
static struct gc_range_entry *last_before(struct place place, uint64_t address)
{
	struct gc_range_entry *found = NULL;

	if (!node_in(*place.slot)) {
		for (struct gc_range_entry *entry = (void *)*place.slot;
		     touches(entry, span_of(place)) && entry->range.start < address; entry = entry->next)
			found = entry;
		return found;
	}
	for (uint64_t end = gc_min(address, last_of(span_of(place)) + 1); end > place.start && !found;) {
		struct place child = child_at(place, end - 1);

		found = *child.slot ? last_before(child, address) : NULL;
		end = child.start;
	}
	return found;
}

/* Whether more than `most` entries touch the place, of which `first` is the first. */
static bool has_more_than(const struct gc_range_entry *first, struct place place, unsigned most)
{
	for (; most && touches(first, span_of(place)); most--)
		first = first->next;
	return touches(first, span_of(place));
}

static void split_if_crowded(struct gc_ranges *ranges, struct place place)
{
	static const struct gc_range_node empty;
	struct gc_range_entry *entry = (struct gc_range_entry *)*place.slot;
	struct gc_range_node *node =
		has_more_than(entry, place, GC_RANGES_PER_SLOT) ? gc_pool_take(&ranges->nodes, &empty) : NULL;
	uintptr_t tagged = (uintptr_t)node + GC_RANGES_NODE_TAG;
	struct place draft = { &tagged, place.start, place.shift };

	if (!node)
		return;
	FOREACH_CHILD(child, draft, span_of(place)) {
		while (entry && last_of(entry->range) < child.start)
			entry = entry->next;
		gc_store(*child.slot, touches(entry, span_of(child)) ? (uintptr_t)entry : 0);
		split_if_crowded(ranges, child);
	}
	gc_store(*place.slot, tagged);
}

static void insert_at(struct gc_ranges *ranges, struct place place, struct gc_range_entry *entry)
{
	const struct gc_range_entry *first = (const struct gc_range_entry *)*place.slot;

	if (node_in(*place.slot)) {
		FOREACH_CHILD(child, place, entry->range)
			insert_at(ranges, child, entry);
		return;
	}
	if (!first || entry->range.start < first->range.start)
		gc_store(*place.slot, (uintptr_t)entry);
	if (first)
		split_if_crowded(ranges, place);
}

/* At one fewer than would split it, so that one block coming and going does not make and unmake a node. */
static void collapse_if_sparse(struct gc_ranges *ranges, struct place place)
{
	struct gc_range_node *node = node_in(*place.slot);
	struct gc_range_entry *first = first_at(place, span_of(place));

	if (has_more_than(first, place, GC_RANGES_PER_SLOT - 1))
		return;
	gc_store(*place.slot, (uintptr_t)first);
	gc_pool_give(&ranges->nodes, node);
}

static void remove_at(struct gc_ranges *ranges, struct place place, struct gc_range_entry *entry)
{
	if (*place.slot == (uintptr_t)entry)
		gc_store(*place.slot, touches(entry->next, span_of(place)) ? (uintptr_t)entry->next : 0);
	if (!node_in(*place.slot))
		return;
	FOREACH_CHILD(child, place, entry->range)
		remove_at(ranges, child, entry);
	collapse_if_sparse(ranges, place);
}

/* Its slot is NULL if the leaf does not exist. */
static struct place granule_at(struct gc_ranges *ranges, uint64_t address, bool create)
{
	uintptr_t **leaf = &ranges->leaves[address >> GC_REGION_SHIFT];

	if (!*leaf && create)
		gc_store(*leaf, gc_zalloc(GC_GRANULES_PER_REGION * sizeof(**leaf)));
	return (struct place){
		*leaf ? *leaf + (address >> GC_GRANULE_SHIFT) % GC_GRANULES_PER_REGION : NULL,
		address >> GC_GRANULE_SHIFT << GC_GRANULE_SHIFT,
		GC_GRANULE_SHIFT,
	};
}

#define FOREACH_GRANULE(at, range)                                                                        \
	for (uint64_t at = (range).start >> GC_GRANULE_SHIFT << GC_GRANULE_SHIFT; (at) <= last_of(range); \
	     (at) += UINT64_C(1) << GC_GRANULE_SHIFT)

static struct gc_range_entry *entry_before(struct gc_ranges *ranges, const struct gc_range_entry *entry)
{
	struct place place = granule_at(ranges, entry->range.start, false);

	return place.slot ? last_before(place, entry->range.start) : NULL;
}

void gc_ranges_insert(struct gc_ranges *ranges, struct gc_range_entry *entry)
{
	uint64_t last = last_of(entry->range);
	struct place end = granule_at(ranges, last, false);
	struct gc_range_entry *before = entry_before(ranges, entry);

	ranges->nodes.size = sizeof(struct gc_range_node);
	gc_store(entry->next,
		 end.slot ? first_at(end, (struct gc_range){ last, last_of(span_of(end)) - last + 1 }) : NULL);
	if (before)
		gc_store(before->next, entry);
	FOREACH_GRANULE(at, entry->range) {
		struct place place = granule_at(ranges, at, true);

		if (place.slot)
			insert_at(ranges, place, entry);
	}
}

void gc_ranges_remove(struct gc_ranges *ranges, struct gc_range_entry *entry)
{
	struct gc_range_entry *before = entry_before(ranges, entry);
	bool in_one_granule = (entry->range.start ^ last_of(entry->range)) >> GC_GRANULE_SHIFT == 0;

	if (before)
		gc_store(before->next, in_one_granule ? entry->next : NULL);
	FOREACH_GRANULE(at, entry->range) {
		struct place place = granule_at(ranges, at, false);

		if (place.slot)
			remove_at(ranges, place, entry);
	}
}

struct gc_range_entry *gc_ranges_first_in(struct gc_ranges *ranges, struct gc_range span)
{
	FOREACH_GRANULE(at, span) {
		struct place place = granule_at(ranges, at, false);
		struct gc_range_entry *entry = place.slot ? first_at(place, span) : NULL;

		if (entry)
			return entry;
	}
	return NULL;
}
