/* The memory that exists, and what was freed most recently. Records come from a pool, so readers need no lock. */
#pragma once

#include "base/ranges.h"
#include "cuda/state/stream.h"

enum gc_memory_kind {
	/* The driver pads these three. */
	GC_MEMORY_DEVICE,
	GC_MEMORY_MANAGED,
	GC_MEMORY_PINNED,
	GC_MEMORY_REGISTERED,
	GC_MEMORY_STREAM_ORDERED,
	GC_MEMORY_MAPPING,
	GC_MEMORY_IMPORTED,
	GC_MEMORY_GLOBAL,
	GC_MEMORY_POOL_BLOCK, /* part of another block, as the program has declared */
	GC_MEMORY_OPAQUE,     /* never seen allocated, or a graph's own: nothing is reported about it */
};

struct gc_block {
	TAILQ_ENTRY(gc_block) link;  /* among the live or the freed */
	struct gc_range_entry entry; /* for a freed block, the part that has not been reused */
	uint64_t base;
	uint64_t size;
	uint8_t kind;
	int8_t device; /* -1 for none or unknown */
	bool freed;
	bool divided;	  /* pool blocks have been declared in it */
	bool used_within; /* through a pointer other than its base, as a sub-allocator's memory is */
	bool kept_for_graph;
	bool lost_with_mapping; /* a pool block that was still in use when the mapping under it went */
	uint8_t inner_blocks;	/* that were declared at a pool block's own address, and whose frees are not its own */
	uint32_t pins;
	uint32_t freed_at;	    /* gc_ticks just after */
	struct gc_context *context; /* that it dies with */
	uint64_t reached_by;	    /* devices that are known to have access; a cache */
	/* The devices whose `accepted` has some of it, within these granules. */
	uint64_t accepted_on;
	uint32_t first_accepted, last_accepted;
	struct gc_object *owner; /* its pool, or the module of a global; pinned */
	struct gc_origin allocated;
	struct gc_origin released;
	char *name;

	gc_stamp ready; /* its stream-ordered allocation, or else its last upload from pageable memory */
	gc_stamp last_use;
	struct gc_clock *earlier_uses;	       /* those that last_use does not follow */
	const struct gc_function *last_kernel; /* stale unless it still has this serial */
	uint64_t last_kernel_serial;
	/* The executable graph that last took it up, whose replays are uses while it has this `use_id`. */
	const struct gc_executable *replayed_by;
	uint64_t use_id;
	uint64_t capture; /* the serial of the graph that last recorded it */
};

struct gc_memory_pool {
	struct gc_object object;
	int device; /* 1 more than its ordinal, or 0 if it is not on one or not known */
	uint64_t reached_by;
};

extern struct gc_ranges gc_blocks;
/* Goes up whenever something that a graph refers to is freed or destroyed. */
extern uint64_t gc_graph_losses;

GC_INLINE struct gc_block *gc_block_of(struct gc_range_entry *entry)
{
	return entry ? GC_CONTAINER(entry, struct gc_block, entry) : NULL;
}

/* The allocation, live or freed, that holds `address`. It may miss while another thread allocates or frees. */
GC_INLINE struct gc_block *gc_allocation_peek(uint64_t address)
{
	return gc_block_of(gc_ranges_find(&gc_blocks, address));
}

/* The same, but sure. Takes GC_LOCK_STATE on a miss. */
struct gc_block *gc_allocation_at(uint64_t address);
/* The pool block at `address` within `allocation` if there is one, or else `allocation`, which may be NULL. */
struct gc_block *gc_innermost(struct gc_block *allocation, uint64_t address);
bool gc_is_host_memory(const struct gc_block *block);

static inline void gc_note_use_at(struct gc_block *allocation, uint64_t address)
{
	if (address != allocation->base && !gc_peek(allocation->used_within))
		gc_store(allocation->used_within, true);
}

/* These take GC_LOCK_STATE. */

/* Records a copy of `draft`, of which `base`, `size` and `kind` are needed, in place of whatever it overlaps. */
struct gc_block *gc_block_add(struct gc_block *draft);
/* Keeps the live record at exactly `base`, or NULL, from being reused while the driver frees it. */
struct gc_block *gc_block_hold(enum gc_memory_kind kind, uint64_t base);
/* Ends that, marking it freed unless `origin` is NULL. */
GC_OUT_OF_LINE void gc_block_let_go(struct gc_block *block, const struct gc_origin *origin);
void gc_block_forget(struct gc_block *block);
/* The mappings that overlap `span` are unmapped. */
void gc_blocks_unmap(struct gc_range span, const struct gc_origin *origin);
/* Access has been withdrawn from some memory in `span`, or for NULL anywhere, so the caches of it are emptied. */
void gc_blocks_doubt_access(const struct gc_range *span);
void gc_block_set_name(uint64_t address, const char *name);
/* A copy that stays whole, with its name and its last kernel's on the heap. */
struct gc_block gc_block_snapshot(const struct gc_block *block, char **name, char **last_kernel);

/* These need it held. */

void gc_block_pin(struct gc_block *block);
void gc_block_unpin(struct gc_block *block);
/* Frees what dies with this context or module. */
void gc_blocks_free_with(const struct gc_object *owner, const struct gc_origin *origin);
/* The live block after `block`, or the first for NULL. */
struct gc_block *gc_blocks_next(const struct gc_block *block);
/* The allocations that overlap a span, lowest first. The span shrinks as they are taken. */
struct gc_block *gc_blocks_take_from(struct gc_range *span);
