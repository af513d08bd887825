#include <inttypes.h>

#include "launch/launch.h"

GC_RULE(zero_volume_grid) = {
	.id = "zero-volume-grid",
	.severity = GC_ERROR,
	.summary = "a launch has no blocks on some axis",
	.explanation = "The kernel does not run, and the error often surfaces at a later, unrelated call. The usual "
		       "causes are an empty input and a division that rounds down.",
	.fix = "Skip the launch when there is no work, round the block count up, and give unused axes the size 1.",
	.example = "kernel<<<n / 256, 256>>>(data, n);                // no blocks for n < 256\n"
		   "if (n) kernel<<<(n + 255) / 256, 256>>>(data, n); // fixed",
};

GC_RULE(grid_too_large) = {
	.id = "grid-too-large",
	.severity = GC_ERROR,
	.summary = "a grid is larger than the device allows on some axis",
	.explanation =
		"The kernel does not run, so its outputs stay unwritten. The y and z axes end at 65535, far below "
		"x, which a batch size or sequence length easily passes.",
	.fix = "Put the large dimension on x, or loop over it inside the kernel.",
	.example = "kernel<<<dim3(4, 1, 102400), 128>>>(data); // z ends at 65535\n"
		   "kernel<<<dim3(102400, 4, 1), 128>>>(data); // fixed",
};

GC_RULE(zero_volume_block) = {
	.id = "zero-volume-block",
	.severity = GC_ERROR,
	.summary = "a launch has no threads on some axis",
	.explanation =
		"The kernel does not run. A block size computed from the input becomes 0 when the input is empty.",
	.fix = "Skip the launch when there is no work, and give unused axes the size 1.",
	.example = "kernel<<<1, dim3(256, 0, 0)>>>(data); // no threads\n"
		   "kernel<<<1, dim3(256, 1, 1)>>>(data); // fixed",
};

GC_RULE(block_too_large) = {
	.id = "block-too-large",
	.severity = GC_ERROR,
	.summary = "a block has more threads than the device or the kernel allows",
	.explanation =
		"Four limits apply: the device's for each axis, the device's for all axes together, the kernel's "
		"launch bounds, and the registers that a block may use. The message names the one that binds.",
	.fix = "Use a smaller block; cuOccupancyMaxPotentialBlockSize gives one that fits.",
	.example = "kernel<<<1, dim3(32, 33)>>>(data); // 1056 threads\n"
		   "kernel<<<1, dim3(32, 32)>>>(data); // fixed",
};

GC_RULE(block_shape_mismatch) = {
	.id = "block-shape-mismatch",
	.severity = GC_ERROR,
	.summary = "a block differs from the size that the kernel was compiled for",
	.explanation = "A kernel with .reqntid, as Triton writes for every kernel, runs with exactly that block. No "
		       "function attribute shows the requirement, so gpucheck reads it from the cubin or the PTX.",
	.fix = "Launch with the block size that the kernel requires.",
	.example = "cuLaunchKernel(f, 1, 1, 1, 32, 1, 1, 0, stream, args, NULL);  // f has .reqntid 128\n"
		   "cuLaunchKernel(f, 1, 1, 1, 128, 1, 1, 0, stream, args, NULL); // fixed",
};

GC_COLD static void report_zero(struct gc_check *check, const struct gc_rule *rule, const char *what, int axis)
{
	struct gc_finding *finding = gc_find(check, rule);

	if (!finding)
		return;
	gc_say(finding, "%s does not run: %s.%c is 0", gc_kernel_of(finding), what, gc_axis_name(axis));
	gc_datum(finding, "axis", axis);
	gc_submit(finding);
}

GC_COLD static void report_long_axis(struct gc_check *check, const struct gc_rule *rule, const char *what, int axis,
				     uint64_t size, uint64_t limit)
{
	struct gc_finding *finding = gc_find(check, rule);

	if (!finding)
		return;
	gc_say(finding, "%s does not run: %s.%c is %" PRIu64 " but the device's limit on that axis is %" PRIu64,
	       gc_kernel_of(finding), what, gc_axis_name(axis), size, limit);
	if (size > INT32_MAX && size <= UINT32_MAX) {
		gc_say(finding, "; it looks like the negative number %" PRId32 ", wrapped", (int32_t)size);
		gc_advise(finding, "Look for an overflow or a negative count where the %s is computed.", what);
	}
	gc_datum(finding, "axis", axis);
	gc_datum(finding, "size", size);
	gc_datum(finding, "limit", limit);
	gc_submit(finding);
}

/* Returns whether every axis is in range. */
GC_INLINE bool check_axes(struct gc_check *check, const char *what, const uint64_t size[3], const uint64_t limit[3],
			  const struct gc_rule *if_zero, const struct gc_rule *if_long)
{
#pragma GCC unroll 3
	for (int axis = 0; axis < 3; axis++) {
		/* Zero wraps around, so that one comparison covers both ends. */
		if (gc_likely(size[axis] - 1 < limit[axis]))
			continue;
		if (check && size[axis])
			report_long_axis(check, if_long, what, axis, size[axis], limit[axis]);
		else if (check)
			report_zero(check, if_zero, what, axis);
		return false;
	}
	return true;
}

bool gc_check_grid(struct gc_check *check, const struct gc_launch *launch)
{
	return check_axes(check, "grid", launch->grid, launch->device->max_grid, &gc_rule_zero_volume_grid,
			  &gc_rule_grid_too_large);
}

/* Registers are handed out in units of 8 per thread, to groups of four warps. */
static bool registers_bind(const struct gc_launch *launch, uint64_t threads)
{
	const struct gc_kernel_limits *kernel = launch->kernel;
	uint64_t allotted = ((kernel->registers + 7) & ~7U) * ((threads + 127) & ~(uint64_t)127);

	if (kernel->declared_max_threads)
		return kernel->declared_max_threads > kernel->max_threads;
	return allotted > launch->device->registers_per_block;
}

GC_COLD static void report_thread_count(struct gc_check *check, const struct gc_launch *launch, uint64_t threads)
{
	const struct gc_kernel_limits *kernel = launch->kernel;
	struct gc_finding *finding = gc_find(check, &gc_rule_block_too_large);

	if (!finding)
		return;
	gc_say(finding, "%s does not run: its block has %" PRIu64 " threads but ", gc_kernel_of(finding), threads);
	if (kernel->max_threads >= launch->device->max_threads) {
		gc_say(finding, "the device allows %" PRIu64 " in total", launch->device->max_threads);
	} else if (registers_bind(launch, kernel->max_threads + 1)) {
		gc_say(finding,
		       "its registers allow %u (%u registers x %" PRIu64 " threads = %" PRIu64
		       ", before rounding up; a block has %" PRIu64 ")",
		       kernel->max_threads, kernel->registers, threads, kernel->registers * threads,
		       launch->device->registers_per_block);
		gc_advise(finding, "Use at most %u threads, or cap the kernel's registers with __launch_bounds__.",
			  kernel->max_threads);
		gc_datum(finding, "registers", kernel->registers);
	} else {
		gc_say(finding, "its launch bounds allow %u", kernel->max_threads);
		gc_advise(finding, "Use at most %u threads, or raise the kernel's __launch_bounds__.",
			  kernel->max_threads);
	}
	gc_datum(finding, "threads", threads);
	gc_datum(finding, "limit", gc_min(kernel->max_threads, launch->device->max_threads));
	gc_submit(finding);
}

GC_COLD static void report_shape(struct gc_check *check, const uint32_t required[3], const uint64_t block[3])
{
	struct gc_finding *finding = gc_find(check, &gc_rule_block_shape_mismatch);

	if (!finding)
		return;
	gc_say(finding, "%s requires a block of (%u,%u,%u) but is launched with (%" PRIu64 ",%" PRIu64 ",%" PRIu64 ")",
	       gc_kernel_of(finding), required[0], required[1], required[2], block[0], block[1], block[2]);
	gc_submit(finding);
}

bool gc_check_block(struct gc_check *check, const struct gc_launch *launch)
{
	if (!check_axes(check, "block", launch->block, launch->device->max_block, &gc_rule_zero_volume_block,
			&gc_rule_block_too_large))
		return false;

	const uint32_t *required = launch->kernel->required_block;
	const uint64_t *block = launch->block;
	uint64_t threads = gc_volume(block);
	bool fits = threads <= launch->device->max_threads && threads <= launch->kernel->max_threads;
	bool shaped = gc_likely(!required[0]) ||
		      (block[0] == required[0] && block[1] == required[1] && block[2] == required[2]);
	if (check && !fits)
		report_thread_count(check, launch, threads);
	else if (check && !shaped)
		report_shape(check, required, block);
	return fits && shaped;
}
