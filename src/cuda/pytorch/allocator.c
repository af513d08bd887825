/*
 * The allocator tells c10::reportMemoryUsageToProfiler of each block that it hands out or takes back, under its lock,
 * and whether or not a profiler runs. That call crosses from libc10_cuda.so to libc10.so, so a preload can stand in.
 *
 * It says nothing of streams, and need not: after record_stream, the allocator reuses a block only once it has seen an
 * event finish, and gpucheck sees that too.
 */
#include "cuda/pytorch/allocator.h"

#include <stdlib.h>

#include "base/keep-errno.h"
#include "base/python.h"
#include "base/text.h"
#include "cuda/graphs/capture.h"
#include "cuda/memory/index.h"
#include "cuda/memory/pool.h"
#include "cuda/pytorch/red-zones.h"
#include "cuda/state/framework.h"
#include "preload/library.h"

#define REPORT_SYMBOL "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"

/* `size` is negative for a free. */
typedef void usage_report(void *address, int64_t size, size_t allocated, size_t reserved, struct c10_device device);

GC_EXPORT usage_report gc_report_usage __asm__(REPORT_SYMBOL);

/* torch.compile's reduce-overhead mode runs a function in a graph's pool once before it captures it. */
static bool is_warming_up_for_graph(void)
{
	struct gc_python_frame place;

	for (const void *frame = gc_python_innermost(); frame;) {
		frame = gc_python_step(frame, &place);

		GC_AUTOFREE char *file = gc_python_file(&place);
		if (file && gc_ends_with(file, "/_inductor/cudagraph_trees.py"))
			return true;
	}
	return false;
}

static const struct gc_framework pytorch = {
	.allocates_for_graph = is_warming_up_for_graph,
	.block_noun = "tensor",
	.wait_fix =
		"Before the later operation, call later_stream.wait_stream(earlier_stream), or wait for an event that "
		"was recorded after the earlier one.",
	.reuse_fix =
		"The earlier tensor was freed while another stream still used it. Call tensor.record_stream(stream) "
		"for that stream, or have the allocating stream wait_stream for it before the tensor is dropped.",
	.default_stream_fix =
		" An extension has to launch on at::cuda::getCurrentCUDAStream(), not on the default stream.",
	.upload_fix = "Record a torch.cuda.Event after the non_blocking copy and synchronize it before writing to the "
		      "tensor, or pin a new tensor for each copy.",
};

struct gc_origin gc_pytorch_origin(void)
{
	struct gc_origin origin = gc_pool_origin();

	origin.by_framework = true;
	if (gc_unlikely(!gc_peek(gc_framework)))
		gc_store(gc_framework, &pytorch);
	return origin;
}

static void record(uint64_t address, int64_t size)
{
	GC_KEEP_ERRNO;
	struct gc_origin origin = gc_pytorch_origin();

	if (gc_unlikely(gc_options.guard))
		gc_guard_pytorch_block(address, size);
	if (size < 0)
		gc_pool_took_back(address, &origin, false);
	else if (gc_likely(!gc_peek(gc_captures)))
		gc_pool_handed_out((struct gc_range){ address, size }, &origin);
	else /* A graph goes on using what is freed into its pool, and no other pool shares its allocations. */
		gc_pool_leave_whole((struct gc_range){ address, size });
}

GC_COLD static usage_report *find_pytorchs_own(uintptr_t caller)
{
	GC_KEEP_ERRNO;
	/* After a tail call, the caller may be in a module that does not link to PyTorch. */
	uintptr_t library = gc_module_find((const char *const[]){ "libc10.so*", NULL });

	return gc_symbol_for_caller(REPORT_SYMBOL, library ? library : caller);
}

GC_HOT void gc_report_usage(void *address, int64_t size, size_t allocated, size_t reserved, struct c10_device device)
{
	static usage_report *known;
	usage_report *forward = gc_load(known);

	if (gc_unlikely(!forward))
		gc_store(known, forward = find_pytorchs_own((uintptr_t)__builtin_return_address(0)));
	if (device.type == C10_CUDA && size && !gc_must_skip_call())
		record((uintptr_t)address, size);
	if (forward)
		forward(address, size, allocated, reserved, device);
}

/* Its segments are multiples of this, while without caching each tensor is an allocation, and is seen as such. */
static bool is_segment(const struct gc_block *block, uintptr_t library)
{
	enum { SEGMENT_UNIT = 2 << 20, FRAMES_OF_RUNTIME = 8 };
	const struct gc_stack *stack = block->allocated.stack;

	if ((block->kind != GC_MEMORY_DEVICE && block->kind != GC_MEMORY_MAPPING) || block->whole.size % SEGMENT_UNIT)
		return false;
	for (size_t i = 0; stack && i < gc_min(stack->depth, FRAMES_OF_RUNTIME); i++)
		if (gc_same_module(stack->pcs[i], library))
			return true;
	return false;
}

static bool has_segments(uintptr_t library)
{
	GC_LOCKED(GC_LOCK_STATE);

	for (const struct gc_block *block = NULL; (block = gc_allocations_next(block));)
		if (is_segment(block, library))
			return true;
	return false;
}

void gc_check_pytorch_was_seen(void)
{
	uintptr_t library =
		gc_load(gc_framework) ? 0 : gc_module_find((const char *const[]){ "libc10_cuda*.so*", NULL });

	if (library && !getenv("PYTORCH_NO_CUDA_MEMORY_CACHING") && has_segments(library))
		gc_blind_spot("PyTorch's caching allocator was in use but did not report its tensors, "
			      "so their frees and their reuse were not checked");
}
