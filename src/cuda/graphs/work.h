/* What one graph node depends on, as of when it was recorded. Clones and executable graphs share it. */
#pragma once

#include "cuda/launch.h"
#include "cuda/memory/transfer.h"

struct gc_reference {
	struct gc_block *block; /* pinned, so that it stays this allocation even when the address is reused */
	uint64_t address;
	const char *name; /* for a copy or fill; a kernel's has a slot */
	struct gc_slot slot;
	bool certain; /* known to be a pointer */
};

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
	struct gc_function *function; /* pinned; NULL for a copy or fill */
	struct gc_frame_use frame_use;
	size_t count;
	struct gc_reference *references;
};

/* With one share, or NULL. `graph_serial` is that of the graph being built, or 1 if there is none. */
struct gc_work *gc_work_of_launch(struct gc_call *call, const struct gc_cuda_launch *launch, uint64_t graph_serial);
struct gc_work *gc_work_of_transfers(struct gc_call *call, const struct gc_transfer *transfers, size_t count,
				     uint64_t graph_serial);

/* Under GC_LOCK_STATE. All take NULL. */
struct gc_work *gc_work_share(struct gc_work *work);
void gc_work_drop(struct gc_work *work);
/* Another kernel may rewrite its arguments. */
void gc_work_doubt(struct gc_work *work);

/* Whether its memory is gone, with nothing in its place that a graph may use. In rules/replay.c. */
bool gc_reference_is_lost(const struct gc_reference *reference);
