/* The driver's allocations come and go. These take GC_LOCK_STATE, unless they say otherwise. */
#pragma once

#include "cuda/memory/index.h"
#include "cuda/state/module.h"

/* In place of whatever it overlaps. May be NULL. */
struct gc_block *gc_allocation_add(struct gc_new_block draft);
/* The same for a global variable, which goes with `module`. */
void gc_global_add(struct gc_new_block draft, struct gc_code_module *module);
/* The same for what a graph allocates. It comes and goes with each replay, so it is opaque. */
void gc_graph_allocation_add(struct gc_range range, struct gc_origin origin);

static inline bool gc_is_graph_allocation(const struct gc_block *allocation)
{
	return allocation->kind == GC_MEMORY_OPAQUE && allocation->allocated.api && !allocation->owner;
}

/* Keeps the live allocation at exactly `start`, or NULL, from being reused while the driver frees it. */
struct gc_block *gc_allocation_hold(uint64_t start);
/* Ends that, marking it freed unless `origin` is NULL. */
GC_OUT_OF_LINE void gc_allocation_let_go(struct gc_block *block, const struct gc_origin *origin);
void gc_allocation_forget(struct gc_block *block);
/* The mappings that overlap `span` are unmapped. */
void gc_allocations_unmap(struct gc_range span, const struct gc_origin *origin);
/* Access may have been withdrawn from some memory in `span`, so what is known of it is dropped. */
void gc_allocations_doubt_access(struct gc_range span);

/* These need the lock held. */
void gc_allocations_doubt_all_access(void);
void gc_allocations_free_in(const struct gc_context *context, const struct gc_origin *origin);
void gc_globals_free(struct gc_code_module *module, const struct gc_origin *origin);
