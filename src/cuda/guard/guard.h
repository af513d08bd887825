/*
 * GUARD=1: each buffer is followed by a red zone that holds a pattern, and starts out as NaN. A kernel of gpucheck's
 * own does both, and later looks whether the pattern is still there.
 *
 *   layer.c     pads the driver's allocations, and sees the program's frees and waits
 *   buffers.c   a buffer's life: armed, freed, and its memory used again
 *   uses.c      which kernels were given a buffer
 *   sweeps.c    checks what has been used, ahead of a wait
 *   checks.c    launches the kernel, and collects its answers
 *   findings.c  reports them
 *
 * The kernel's launches go straight to the driver and take no stamp, so the rules know nothing of them. Three things
 * keep them from changing a correct program:
 *
 * - A buffer that belongs to a stream is filled there. Another stream that uses it first waits for that fill, unless
 *   the program has seen to it.
 * - All work on such a buffer's zone is in order, and comes before its memory's next use.
 * - A capture fills nothing, since the program may write a graph's input between replays. Graphs share their pools,
 *   so a zone that is made in a capture lasts only to its end.
 *
 * Call these only if gc_options.guard is set, and with no lock of gpucheck's held.
 */
#pragma once

#include "cuda/layer.h"
#include "cuda/memory/index.h"
#include "cuda/operations/arguments.h"
#include "cuda/operations/transfer.h"

extern const struct gc_layer gc_guard_layer;

/* What to ask an allocator for: `size`, a zone of at least 512 B, and the rest of the last 512. 0 for no zone. */
uint64_t gc_guard_padded(uint64_t size);

/* For a pool that pads its own blocks. The code in the module at `address` allocates its memory, which gets no zone. */
void gc_guard_leave_to_pool(uintptr_t address);
/*
 * The pool has handed out `block`, whose earlier zones end here. If gc_guard_arm is about to follow for the first
 * `claimed` bytes, their checks wait for it, to share its launch.
 */
void gc_guard_vacate(struct gc_range block, uint64_t claimed);

struct gc_new_buffer {
	struct gc_range range;
	uint64_t padded_size;
	enum gc_memory_kind kind;
	struct gc_origin allocated;
	struct gc_context *context;
	const struct gc_stream *stream; /* that it belongs to; NULL if it has to be ready for any on return */
};

/* The record of a stream, with NULL for the legacy one of the current context. May be NULL. */
const struct gc_stream *gc_guard_stream(CUstream handle);
void gc_guard_arm(const struct gc_new_buffer *buffer);
/* The pool has taken the buffer back, and will reuse it only after all that its stream has now. Calls no driver. */
void gc_guard_retire(uint64_t start);

/* Before and after the driver has an operation. Its stream may be NULL. */
void gc_guard_before_launch(const struct gc_cuda_launch *launch);
void gc_guard_after_launch(const struct gc_operation *operation, const struct gc_stack *stack);
void gc_guard_before_replay(const struct gc_operation *operation);
void gc_guard_after_replay(const struct gc_operation *operation);
/* In place of gc_forward, for transfers that have been described. */
bool gc_guard_forward_transfers(struct gc_call *call, const struct gc_stream *stream,
				const struct gc_transfer *transfers, size_t count);
