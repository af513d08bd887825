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

static uint64_t last_of(const struct gc_range *range)
{
	return range->start + range->size - 1;
}

/* The first of the node's slots that `range` touches. Its slot is NULL when there are no more. */
static struct place child_from(struct place parent, const struct gc_range *range, uint64_t from)
{
	struct gc_range_node *node = node_in(*parent.slot);
	unsigned shift = gc_ranges_shift_below(parent.shift);
	uint64_t start = gc_max(from, range->start) >> shift << shift;

	if (start > last_of(range) || (start - parent.start) >> parent.shift)
		return (struct place){ 0 };
	return (struct place){ &node->slots[(start >> shift) % GC_RANGES_NODE_SLOTS], start, shift };
}

#define FOREACH_CHILD(child, parent, range)                                                \
	for (struct place child = child_from(parent, range, (parent).start); (child).slot; \
	     (child) = child_from(parent, range, (child).start + (UINT64_C(1) << (child).shift)))

static bool split(struct gc_ranges *ranges, struct place place)
{
	struct gc_range *resident = (struct gc_range *)*place.slot;
	struct gc_range_node *node = gc_pool_take(&ranges->nodes);
	uintptr_t tagged = (uintptr_t)node + GC_RANGES_NODE_TAG;
	struct place draft = { &tagged, place.start, place.shift };

	if (!node)
		return false;
	FOREACH_CHILD(child, draft, resident)
		*child.slot = (uintptr_t)resident;
	gc_store(*place.slot, tagged);
	return true;
}

static void insert_at(struct gc_ranges *ranges, struct place place, struct gc_range *range)
{
	if (!*place.slot) {
		gc_store(*place.slot, (uintptr_t)range);
		return;
	}
	if (!node_in(*place.slot) && !split(ranges, place))
		return;
	FOREACH_CHILD(child, place, range)
		insert_at(ranges, child, range);
}

static void collapse(struct gc_ranges *ranges, uintptr_t *slot)
{
	struct gc_range_node *node = node_in(*slot);
	uintptr_t only = 0;

	for (size_t i = 0; i < GC_RANGES_NODE_SLOTS; i++) {
		uintptr_t child = node->slots[i];

		if (node_in(child) || (child && only && child != only))
			return;
		only = child ? child : only;
	}
	gc_store(*slot, only);
	gc_pool_give(&ranges->nodes, node);
}

static void remove_at(struct gc_ranges *ranges, struct place place, struct gc_range *range)
{
	if (*place.slot == (uintptr_t)range)
		gc_store(*place.slot, 0);
	if (!node_in(*place.slot))
		return;
	FOREACH_CHILD(child, place, range)
		remove_at(ranges, child, range);
	collapse(ranges, place.slot);
}

static struct gc_range *first_at(struct place place, const struct gc_range *span)
{
	struct gc_range *range = (struct gc_range *)*place.slot;

	if (!node_in(*place.slot))
		return range && range->start <= last_of(span) && last_of(range) >= span->start ? range : NULL;
	FOREACH_CHILD(child, place, span)
		if ((range = first_at(child, span)))
			return range;
	return NULL;
}

/* Its slot is NULL if the leaf does not exist. */
static struct place leaf_place(struct gc_ranges *ranges, uint64_t start, bool create)
{
	uintptr_t **leaf = &ranges->leaves[start >> GC_RANGES_TOP_SHIFT];

	if (!*leaf && create)
		gc_store(*leaf, gc_zalloc(GC_RANGES_LEAF_SLOTS * sizeof(**leaf)));
	return (struct place){
		*leaf ? *leaf + (start >> GC_RANGES_LEAF_SHIFT) % GC_RANGES_LEAF_SLOTS : NULL,
		start,
		GC_RANGES_LEAF_SHIFT,
	};
}

#define FOREACH_GRANULE(at, range)                                                                                 \
	for (uint64_t at = (range)->start >> GC_RANGES_LEAF_SHIFT << GC_RANGES_LEAF_SHIFT; (at) <= last_of(range); \
	     (at) += UINT64_C(1) << GC_RANGES_LEAF_SHIFT)

void gc_ranges_insert(struct gc_ranges *ranges, struct gc_range *range)
{
	ranges->nodes.size = sizeof(struct gc_range_node);
	FOREACH_GRANULE(at, range) {
		struct place place = leaf_place(ranges, at, true);

		if (place.slot)
			insert_at(ranges, place, range);
	}
}

void gc_ranges_remove(struct gc_ranges *ranges, struct gc_range *range)
{
	FOREACH_GRANULE(at, range) {
		struct place place = leaf_place(ranges, at, false);

		if (place.slot)
			remove_at(ranges, place, range);
	}
}

struct gc_range *gc_ranges_first_in(struct gc_ranges *ranges, struct gc_range span)
{
	FOREACH_GRANULE(at, &span) {
		struct place place = leaf_place(ranges, at, false);
		struct gc_range *range = place.slot ? first_at(place, &span) : NULL;

		if (range)
			return range;
	}
	return NULL;
}
