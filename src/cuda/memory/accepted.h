/* Each device's `accepted` has the addresses that a kernel can be given with no further look: a cache of the pointer
 * rules' verdicts. */
#pragma once

#include "cuda/memory/block.h"

/* `address` has passed on `device`. Accepts it and its neighbours in the allocation, if nothing else is watching that.
 */
void gc_accept(struct gc_block *allocation, uint64_t address, const struct gc_device *device);

/* Under GC_LOCK_STATE. */
void gc_withdraw(struct gc_block *allocation);
