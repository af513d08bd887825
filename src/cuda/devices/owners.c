#include "cuda/devices/owners.h"

#include <search.h>
#include <stdlib.h>

#include "base/lock.h"

struct owned {
	struct gc_range range;
	CUdevice device;
};

/* Ranges that overlap are equal. */
static int compare(const void *a, const void *b)
{
	const struct gc_range *first = a;
	const struct gc_range *second = b;

	if (first->start < second->start)
		return second->start - first->start < first->size ? 0 : -1;
	return first->start - second->start < second->size ? 0 : 1;
}

static struct owned *find(const struct gc_owners *owners, struct gc_range range)
{
	struct owned **node = range.size ? tfind(&range, &owners->tree, compare) : NULL;

	return node ? *node : NULL;
}

static void remove_overlaps(struct gc_owners *owners, struct gc_range range)
{
	for (struct owned *old; (old = find(owners, range)); free(old))
		tdelete(old, &owners->tree, compare);
}

void gc_owners_add(struct gc_owners *owners, struct gc_range range, CUdevice device)
{
	struct owned *owned = range.size ? gc_zalloc(sizeof(*owned)) : NULL;
	GC_LOCKED(GC_LOCK_DEVICES);

	remove_overlaps(owners, range);
	if (!owned)
		return;
	*owned = (struct owned){ range, device };
	if (!gc_allocated(tsearch(owned, &owners->tree, compare)))
		free(owned);
}

void gc_owners_remove(struct gc_owners *owners, struct gc_range range)
{
	GC_LOCKED(GC_LOCK_DEVICES);

	remove_overlaps(owners, range);
}

CUdevice gc_owner_of(const struct gc_owners *owners, uint64_t address, CUdevice if_unknown)
{
	GC_LOCKED(GC_LOCK_DEVICES);
	const struct owned *owned = find(owners, gc_handle_range(address));

	return owned ? owned->device : if_unknown;
}
