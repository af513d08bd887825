#include <inttypes.h>

#include "launch/launch.h"

GC_RULE(zero_volume_grid) = {
	.id = "zero-volume-grid",
	.severity = GC_ERROR,
	.summary = "a launch has no blocks on some axis",
	.explanation = "The kernel does not run, and the error often surfaces at a later, unrelated call. The usual "
		       "causes are an empty input and a division that rounds down. In OpenCL a global size of 0 is "
		       "legal from version 2.1.",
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
		"launch bounds, and the registers that a block may use. The message names the one that binds. An "
		"OpenCL kernel is held to its CL_KERNEL_WORK_GROUP_SIZE only when the runtime refuses the launch, "
		"since some understate it.",
	.fix = "Use a smaller block; cuOccupancyMaxPotentialBlockSize gives one that fits.",
	.example = "kernel<<<1, dim3(32, 33)>>>(data); // 1056 threads\n"
		   "kernel<<<1, dim3(32, 32)>>>(data); // fixed",
};

GC_RULE(block_shape_mismatch) = {
	.id = "block-shape-mismatch",
	.severity = GC_ERROR,
	.summary = "a block differs from the size that the kernel was compiled for",
	.explanation = "A kernel with .reqntid, as Triton writes for every kernel, runs with exactly that block; a "
		       "block of one thread is taken to mean it. No "
		       "function attribute shows the requirement, so gpucheck reads it from the cubin or the PTX. In "
		       "OpenCL the requirement is reqd_work_group_size, and the work-group also has to divide the "
		       "global size unless both the device and the program allow non-uniform groups.",
	.fix = "Launch with the block size that the kernel requires.",
	.example = "cuLaunchKernel(f, 1, 1, 1, 32, 1, 1, 0, stream, args, NULL);  // f has .reqntid 128\n"
		   "cuLaunchKernel(f, 1, 1, 1, 128, 1, 1, 0, stream, args, NULL); // fixed",
};

GC_RULE(invalid_global_offset) = {
	.id = "invalid-global-offset",
	.severity = GC_ERROR,
	.summary = "an OpenCL launch has a global offset that the device cannot take",
	.explanation =
		"In each of the launch's dimensions, the offset plus the global size has to fit the device's size_t, "
		"which may be narrower than the host's. Some runtimes run the kernel anyway, with ids that wrap "
		"around. OpenCL 1.0 takes no offset at all.",
	.fix = "Look for a negative or uninitialized offset, and pass NULL where none is needed.",
	.example = "size_t offset = first - halo;                    // wraps for first < halo\n"
		   "size_t offset = first > halo ? first - halo : 0; // fixed",
};

/* Starts with such as "scale does not run: ". */
static struct gc_finding *begin(struct gc_check *check, const struct gc_rule *rule, const struct gc_launch_terms *terms)
{
	struct gc_finding *finding = gc_find(check, rule);

	if (finding)
		gc_say(finding, "%s %s: ", gc_kernel_of(finding), terms->refusal);
	return finding;
}

GC_COLD static void report_axis(struct gc_check *check, const struct gc_rule *rule, const struct gc_launch_terms *terms,
				const struct gc_extent_terms *what, int axis, uint64_t size, uint64_t limit)
{
	struct gc_finding *finding = begin(check, rule, terms);

	if (!finding)
		return;
	gc_say(finding, "%s is %" PRIu64, what->axes[axis], size);
	gc_datum(finding, "axis", axis);
	if (size) {
		gc_say(finding, " but the device's limit on that axis is %" PRIu64, limit);
		gc_datum(finding, "size", size);
		gc_datum(finding, "limit", limit);
	}
	if (size > INT32_MAX && (size <= UINT32_MAX || size >= (uint64_t)INT32_MIN)) {
		gc_say(finding, "; it looks like the negative number %" PRId32 ", wrapped", (int32_t)size);
		gc_advise(finding, "Look for an overflow or a negative count where the %s is computed.", what->name);
	}
	gc_submit(finding);
}

/* Returns the first axis that is out of range, or 3. */
GC_INLINE int first_bad_axis(const uint64_t size[3], const uint64_t limit[3])
{
#pragma GCC unroll 3
	for (int axis = 0; axis < 3; axis++) {
		/* Zero wraps around, so that one comparison covers both ends. */
		if (gc_unlikely(size[axis] - 1 >= limit[axis]))
			return axis;
	}
	return 3;
}

bool gc_check_grid(struct gc_check *check, const struct gc_launch *launch)
{
	const struct gc_device_limits *device = launch->device;
	int axis = first_bad_axis(launch->grid, device->max_grid);

	if (check && axis < 3)
		report_axis(check, launch->grid[axis] ? &gc_rule_grid_too_large : &gc_rule_zero_volume_grid,
			    device->terms, &device->terms->grid, axis, launch->grid[axis], device->max_grid[axis]);
	return axis == 3;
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
	const struct gc_launch_terms *terms = launch->device->terms;
	struct gc_finding *finding = begin(check, &gc_rule_block_too_large, terms);

	if (!finding)
		return;
	gc_say(finding, "its %s has %" PRIu64 " %s but ", terms->block.name, threads, terms->threads);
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
		gc_say(finding, "%s %u", terms->kernel_limit, kernel->max_threads);
		gc_advise(finding, "Use at most %u %s, or %s.", kernel->max_threads, terms->threads,
			  terms->kernel_limit_remedy);
	}
	gc_datum(finding, "threads", threads);
	gc_datum(finding, "limit", gc_min(kernel->max_threads, launch->device->max_threads));
	gc_submit(finding);
}

GC_COLD static void report_shape(struct gc_check *check, const struct gc_launch *launch)
{
	const uint32_t *required = launch->kernel->required_block;
	const uint64_t *block = launch->block;
	struct gc_finding *finding = gc_find(check, &gc_rule_block_shape_mismatch);

	if (!finding)
		return;
	gc_say(finding, "%s requires a %s of (%u,%u,%u) but is launched with (%" PRIu64 ",%" PRIu64 ",%" PRIu64 ")",
	       gc_kernel_of(finding), launch->device->terms->block.name, required[0], required[1], required[2],
	       block[0], block[1], block[2]);
	gc_submit(finding);
}

bool gc_check_block(struct gc_check *check, const struct gc_launch *launch)
{
	const struct gc_device_limits *device = launch->device;
	int axis = first_bad_axis(launch->block, device->max_block);

	if (check && axis < 3)
		report_axis(check, launch->block[axis] ? &gc_rule_block_too_large : &gc_rule_zero_volume_block,
			    device->terms, &device->terms->block, axis, launch->block[axis], device->max_block[axis]);
	if (axis < 3)
		return false;

	const uint32_t *required = launch->kernel->required_block;
	const uint64_t *block = launch->block;
	uint64_t threads = gc_volume(block);

	if (gc_unlikely(threads > launch->kernel->max_threads)) {
		if (check)
			report_thread_count(check, launch, threads);
		return false;
	}
	if (gc_likely(!required[0]) || (block[0] == required[0] && block[1] == required[1] && block[2] == required[2]))
		return true;
	if (threads == 1 && device->terms->fills_in_block)
		return true;
	if (check)
		report_shape(check, launch);
	return false;
}

GC_COLD static void report_remainder(struct gc_check *check, const struct gc_launch *launch, int axis)
{
	const struct gc_launch_terms *terms = launch->device->terms;
	struct gc_finding *finding = begin(check, &gc_rule_block_shape_mismatch, terms);

	if (!finding)
		return;
	gc_say(finding, "%s is %" PRIu64 ", which does not divide %s, %" PRIu64 ", and every %s has to be whole",
	       terms->block.axes[axis], launch->block[axis], terms->grid.axes[axis], launch->grid[axis],
	       terms->block.name);
	gc_advise(finding, "Round the %s up to a multiple of %" PRIu64 ", and test the index inside the kernel.",
		  terms->grid.name, launch->block[axis]);
	gc_datum(finding, "axis", axis);
	gc_submit(finding);
}

bool gc_check_whole_blocks(struct gc_check *check, const struct gc_launch *launch)
{
#pragma GCC unroll 3
	for (int axis = 0; axis < 3; axis++) {
		if (launch->block[axis] <= 1 || gc_likely(launch->grid[axis] % launch->block[axis] == 0))
			continue;
		if (check)
			report_remainder(check, launch, axis);
		return false;
	}
	return true;
}

GC_COLD static void report_offset(struct gc_check *check, const struct gc_launch *launch, int axis, uint64_t offset,
				  uint64_t largest)
{
	struct gc_finding *finding = begin(check, &gc_rule_invalid_global_offset, launch->device->terms);

	if (!finding)
		return;
	gc_say(finding,
	       "in dimension %d, the offset %" PRIu64 " plus the size %" PRIu64 " overflows the device's %d-bit size_t",
	       axis, offset, launch->grid[axis], __builtin_popcountll(largest));
	if (offset >= (uint64_t)INT32_MIN)
		gc_say(finding, "; the offset looks like the negative number %" PRId64, (int64_t)offset);
	gc_datum(finding, "axis", axis);
	gc_datum(finding, "offset", offset);
	gc_datum(finding, "size", launch->grid[axis]);
	gc_datum(finding, "limit", largest);
	gc_submit(finding);
}

bool gc_check_offset(struct gc_check *check, const struct gc_launch *launch, const uint64_t offset[3], uint64_t largest)
{
#pragma GCC unroll 3
	for (int axis = 0; axis < 3; axis++) {
		if (gc_likely(offset[axis] <= largest && launch->grid[axis] <= largest - offset[axis]))
			continue;
		if (check)
			report_offset(check, launch, axis, offset[axis], largest);
		return false;
	}
	return true;
}
