/* What one graph node depends on, as of when it was recorded. Clones and executable graphs share it. */
#pragma once

#include "cuda/memory/block.h"

/*
 * Its block is pinned, so that it stays this allocation even when the address is reused. It has none if the address
 * was not mapped yet.
 */
struct gc_reference {
	struct gc_access access;
	struct gc_slot slot; /* a kernel's */
};

/* Whether the node is known to follow it, as opposed to merely having such a word among its arguments. */
static inline bool gc_is_followed(const struct gc_reference *reference)
{
	return reference->access.manner & (GC_IS_POINTER | GC_AT_START);
}

/* A stack frame that a copy reads or writes. */
struct gc_frame_use {
	uintptr_t address; /* 0 for none */
	struct gc_activation frame;
	pid_t thread;
	const char *name;
};

struct gc_work {
	uint32_t shares;
	struct gc_origin origin;
	struct gc_function *function;	/* pinned; NULL for a copy or fill */
	const struct gc_device *device; /* that the function runs on */
	const struct gc_device *peer;	/* another, if all the memory is there: see gc_peer_holding_all */
	struct gc_frame_use frame_use;
	size_t count;
	struct gc_reference *references;
};

/* With one share, or NULL. `function` may be NULL. */
struct gc_work *gc_work_new(struct gc_call *call, struct gc_function *function);
/* Leaves out what no replay could lose. */
void gc_work_refer(struct gc_work *work, struct gc_reference reference);

/* Under GC_LOCK_STATE. All take NULL. */
struct gc_work *gc_work_share(struct gc_work *work);
void gc_work_drop(struct gc_work *work);
/* Another kernel may rewrite its arguments. */
void gc_work_doubt(struct gc_work *work);
/* Also for GC_LOCK_STATE: as gc_block_unpin, which for an allocation would take that lock again. */
void gc_work_unpin(struct gc_block *block);

/* Whether the block at `address` is gone, with nothing in its place that a graph may use. */
bool gc_is_lost_to_graphs(const struct gc_block *block, uint64_t address);
