#include "cuda/memory/accepted.h"

#include "base/lock.h"

enum { GRANULE = 1 << GC_GRANULE_SHIFT };

static bool can_be_accepted(const struct gc_block *block, const struct gc_device *device)
{
	return !gc_load(block->freed) && gc_load(block->entry.range.size) && !gc_load(block->divided) &&
	       block->kind != GC_MEMORY_STREAM_ORDERED && !gc_load(block->ready) &&
	       gc_load(block->reached_by) & device->bit;
}

/* The whole units around `address`, up to a granule, that are this block's alone. Empty if there are none. */
static struct gc_range units_around(const struct gc_block *block, uint64_t address)
{
	/* The driver pads its own allocations to a unit. */
	bool padded = block->kind <= GC_MEMORY_PINNED && block->base % GC_UNIT == 0;
	/* Only the start at first, so that a sub-allocator's pointers come this way once. */
	uint64_t extent = gc_load(block->used_within) ? GRANULE : GC_UNIT;
	uint64_t start = gc_max(address & -extent, (block->base + GC_UNIT - 1) & -(uint64_t)GC_UNIT);
	uint64_t end = gc_min((address & -extent) + extent,
			      (block->base + block->size + (padded ? GC_UNIT - 1 : 0)) & -(uint64_t)GC_UNIT);

	return address >= start && address < end ? (struct gc_range){ start, end - start } : (struct gc_range){ 0 };
}

void gc_accept(struct gc_block *block, uint64_t address, const struct gc_device *device)
{
	if (!can_be_accepted(block, device) || !units_around(block, address).size)
		return;

	GC_LOCKED(GC_LOCK_STATE);
	struct gc_range units = units_around(block, address);
	uint32_t granule = address >> GC_GRANULE_SHIFT;

	/* Another thread may have freed it or withdrawn access since we looked. */
	if (!can_be_accepted(block, device) || !units.size)
		return;
	gc_address_set_add(device->accepted, units);
	block->first_accepted = block->accepted_on ? gc_min(block->first_accepted, granule) : granule;
	block->last_accepted = block->accepted_on ? gc_max(block->last_accepted, granule) : granule;
	gc_store(block->accepted_on, block->accepted_on | device->bit);
}

void gc_withdraw(struct gc_block *block)
{
	uint64_t start = gc_max(block->base, (uint64_t)block->first_accepted * GRANULE);
	uint64_t end = gc_min(block->base + block->size, ((uint64_t)block->last_accepted + 1) * GRANULE);

	for (; block->accepted_on; gc_store(block->accepted_on, block->accepted_on & (block->accepted_on - 1)))
		gc_address_set_remove(gc_device_get(__builtin_ctzll(block->accepted_on))->accepted,
				      (struct gc_range){ start, end - start });
}
