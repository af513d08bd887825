#include "cuda/memory/peers.h"

#include "base/lock.h"
#include "base/memory.h"
#include "cuda/memory/allocations.h"

struct grant {
	const struct gc_context *from; /* both are roots */
	const struct gc_context *to;
	const struct gc_device *owner;
};

static struct grant *grants;
static size_t grant_count;
/* How many grants lead from one device to another, for readers without the lock. */
static _Atomic uint16_t totals[GC_MAX_DEVICES][GC_MAX_DEVICES];

void gc_peer_access_enable(const struct gc_context *from, const struct gc_context *to, const struct gc_device *owner)
{
	struct grant grant = { from->root, to ? to->root : NULL, owner };
	GC_LOCKED(GC_LOCK_STATE);

	for (size_t i = 0; i < grant_count; i++)
		if (grants[i].from == grant.from && grants[i].to == grant.to && grants[i].owner == owner)
			return;
	totals[from->device->ordinal][owner->ordinal]++;
	if (gc_reserve(&grants, grant_count, sizeof(grant)))
		grants[grant_count++] = grant;
}

static void withdraw(struct grant *grant)
{
	if (!--totals[grant->from->device->ordinal][grant->owner->ordinal])
		gc_allocations_doubt_all_access();
	*grant = grants[--grant_count];
}

void gc_peer_access_disable(const struct gc_context *from, const struct gc_context *to)
{
	GC_LOCKED(GC_LOCK_STATE);

	for (size_t i = grant_count; i--;)
		if (grants[i].from == from->root &&
		    (grants[i].to ? grants[i].to == to->root : grants[i].owner == to->device))
			withdraw(&grants[i]);
}

void gc_peer_access_end(const struct gc_context *context)
{
	for (size_t i = grant_count; i--;)
		if (grants[i].from == context || grants[i].to == context)
			withdraw(&grants[i]);
}

bool gc_has_peer_access(int from, int to)
{
	return totals[from][to];
}

const struct gc_device *gc_peer_holding(const struct gc_block *block, const struct gc_device *device)
{
	if (block->device < 0 || block->device == device->ordinal || gc_host_can_reach(block) ||
	    block->kind == GC_MEMORY_OPAQUE)
		return NULL;

	const struct gc_device *owner = gc_device_get(block->device);
	return owner && gc_peek(owner->opened.api) ? owner : NULL;
}
