/* For each device, the addresses that a kernel can be given with no further look: a cache of the pointer rules'
 * verdicts. */
#pragma once

#include "base/address-set.h"
#include "cuda/memory/block.h"

extern struct gc_address_set gc_accepted[GC_MAX_DEVICES];

/* `address` has passed on `device`. Accepts it and its neighbours in the allocation, if nothing else is watching that.
 */
void gc_accept(struct gc_block *allocation, uint64_t address, const struct gc_device *device);

/* Under GC_LOCK_STATE. */
void gc_withdraw(struct gc_block *allocation);
