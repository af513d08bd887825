/* Peer access, which one context grants itself to the plain allocations of another. */
#pragma once

#include "cuda/memory/block.h"
#include "cuda/state/context.h"

/* These take GC_LOCK_STATE. `to` is NULL for a context of another process, which is on the device `owner`. */
void gc_peer_access_enable(const struct gc_context *from, const struct gc_context *to, const struct gc_device *owner);
void gc_peer_access_disable(const struct gc_context *from, const struct gc_context *to);
/* The context has been destroyed or reset, which ends access from it and to it. Needs the lock held. */
void gc_peer_access_end(const struct gc_context *context);

/* Whether any context of one device has access to any of the other. */
bool gc_has_peer_access(int from, int to);

/* The GPU that the block is on, if that is not `device` and the process has had a context there. Otherwise NULL. */
const struct gc_device *gc_peer_holding(const struct gc_block *block, const struct gc_device *device);
