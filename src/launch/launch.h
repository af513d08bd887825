/* A launch's geometry, its limits, and the rules that hold one to the other. */
#pragma once

#include "report/finding.h"

/* An API's words for these things, and its habits. */
struct gc_launch_terms {
	const char *refusal; /* follows the kernel's name */
	struct gc_extent_terms {
		const char *name;
		const char *axes[3];
	} grid, block;
	const char *threads;
	const char *shared_memory;
	const char *this_device;
	const char *kernel_limit;	 /* leads up to the most threads that the kernel allows */
	const char *kernel_limit_remedy; /* other than fewer threads */
	bool fills_in_block;		 /* a block of one thread stands for the size that the kernel requires */
	bool cuts_shared_size;		 /* to 32 bits */
};

struct gc_device_limits {
	uint64_t max_grid[3];
	uint64_t max_block[3];
	uint64_t max_threads;
	uint64_t max_shared; /* static plus dynamic, with any opt-in */
	uint64_t registers_per_block;
	const struct gc_launch_terms *terms;
};

struct gc_kernel_limits {
	uint32_t max_threads; /* no more than the device's */
	uint32_t registers;
	uint32_t static_shared;
	uint32_t max_dynamic_shared;
	uint32_t declared_max_threads; /* launch bounds, or 0 */
	uint32_t required_block[3];    /* or all 0 */
};

struct gc_launch {
	uint64_t grid[3];
	uint64_t block[3];
	uint64_t dynamic_shared;
	const struct gc_device_limits *device;
	const struct gc_kernel_limits *kernel;
};

static inline uint64_t gc_volume(const uint64_t size[3])
{
	return size[0] * size[1] * size[2];
}

static inline char gc_axis_name(int axis)
{
	return "xyz"[axis];
}

/*
 * Each check returns whether the launch passes. With a NULL `check` it reports nothing, so that the quick path can
 * inline the same code as bare comparisons.
 */
bool gc_check_grid(struct gc_check *check, const struct gc_launch *launch);
bool gc_check_block(struct gc_check *check, const struct gc_launch *launch);

/* These two are for a grid that counts threads, as OpenCL's does. */
bool gc_check_whole_blocks(struct gc_check *check, const struct gc_launch *launch);
/* `largest` is the most that the device's size_t holds. */
bool gc_check_offset(struct gc_check *check, const struct gc_launch *launch, const uint64_t offset[3],
		     uint64_t largest);

extern struct gc_rule gc_rule_zero_volume_grid, gc_rule_grid_too_large, gc_rule_zero_volume_block,
	gc_rule_block_too_large, gc_rule_block_shape_mismatch, gc_rule_invalid_global_offset,
	gc_rule_shared_memory_too_large;

/* Ends the message when the device has the room but the kernel's own limit is lower, by saying why it is. */
typedef void gc_limit_explainer(struct gc_finding *finding, const struct gc_launch *launch);

bool gc_check_shared_memory(struct gc_check *check, const struct gc_launch *launch, gc_limit_explainer *explain);
