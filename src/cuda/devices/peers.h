/* Logical devices have no access to each other's memory, and cannot be given any. */
#pragma once

#include "cuda/devices/numbering.h"

/* Whether `location` is a logical device other than `owner`, which may be GC_NO_DEVICE. */
bool gc_is_foreign(const CUmemLocation *location, CUdevice owner);

/*
 * Refuses a list of changes that gives another device access to `owner`'s memory. Otherwise it leaves a heap copy in
 * `kept`, without those that take it away, since for the real GPU they would take away the owner's.
 */
CUresult gc_keep_own_access(CUdevice owner, const CUmemAccessDesc *changes, size_t *count, CUmemAccessDesc **kept);
