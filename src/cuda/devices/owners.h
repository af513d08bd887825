/* Which logical device a handle or a range of addresses was made for. Each call takes GC_LOCK_DEVICES. */
#pragma once

#include "base/shadow.h"
#include "cuda/headers.h"

/* Ranges that do not overlap. A handle is a range of one byte. It starts as zeros. */
struct gc_owners {
	void *tree;
};

/* In place of whatever it overlaps. */
void gc_owners_add(struct gc_owners *owners, struct gc_range range, CUdevice device);
void gc_owners_remove(struct gc_owners *owners, struct gc_range range);
CUdevice gc_owner_of(const struct gc_owners *owners, uint64_t address, CUdevice if_unknown);

static inline struct gc_range gc_handle_range(uintptr_t handle)
{
	return (struct gc_range){ handle, 1 };
}
