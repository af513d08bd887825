#include "cuda/state/device.h"

#include <string.h>

#include "base/lock.h"
#include "cuda/releases.h"

static const struct gc_launch_terms terms = {
	.refusal = "does not run",
	.grid = { "grid", { "grid.x", "grid.y", "grid.z" } },
	.block = { "block", { "block.x", "block.y", "block.z" } },
	.threads = "threads",
	.shared_memory = "shared memory",
	.this_device = "this GPU",
	.kernel_limit = "its launch bounds allow",
	.kernel_limit_remedy = "raise the kernel's __launch_bounds__",
	.fills_in_block = true,
	.cuts_shared_size = true,
};

const struct gc_device_limits gc_limits_of_every_gpu = {
	.max_grid = { INT32_MAX, 65535, 65535 },
	.max_block = { 1024, 1024, 64 },
	.max_threads = GC_USUAL_MAX_THREADS,
	.max_shared = UINT64_MAX,
	.registers_per_block = 65536,
	.terms = &terms,
};

static struct gc_device devices[GC_MAX_DEVICES];

/* 0 for an attribute that is newer than the driver. */
static unsigned ask(CUdevice ordinal, CUdevice_attribute attribute)
{
	int value = 0;

	GC_DRIVER(cuDeviceGetAttribute)(&value, attribute, ordinal);
	return value;
}

static struct gc_device describe(CUdevice ordinal)
{
	struct gc_device device = {
		.limits.max_threads = ask(ordinal, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
		.limits.registers_per_block = ask(ordinal, CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK),
		.limits.terms = &terms,
		.bit = UINT64_C(1) << ordinal,
		.ordinal = ordinal,
		.reads_pageable = ask(ordinal, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS),
		.sm = ask(ordinal, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) * 10 +
		      ask(ordinal, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
		.multiprocessors = ask(ordinal, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
		.default_shared = ask(ordinal, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK),
		.max_policy_window = ask(ordinal, CU_DEVICE_ATTRIBUTE_MAX_ACCESS_POLICY_WINDOW_SIZE),
		.sync_domains = ask(ordinal, CU_DEVICE_ATTRIBUTE_MEM_SYNC_DOMAIN_COUNT),
		.clusters = ask(ordinal, CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH),
		.cooperative = ask(ordinal, CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH),
	};

	device.limits.max_shared =
		gc_max(device.default_shared, ask(ordinal, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN));
	device.oversized_shared =
		gc_max(device.limits.max_shared,
		       gc_driver_has(GC_HAS_OVERSIZED_SHARED) ? ask(ordinal, GC_DEVICE_OVERSIZED_SHARED) : 0);
	for (int axis = 0; axis < 3; axis++) {
		device.limits.max_grid[axis] = ask(ordinal, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X + axis);
		device.limits.max_block[axis] = ask(ordinal, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X + axis);
	}
	return device;
}

struct gc_device *gc_device_get(CUdevice ordinal)
{
	if (ordinal < 0 || ordinal >= GC_MAX_DEVICES)
		return NULL;

	struct gc_device *device = &devices[ordinal];
	if (gc_load(device->described))
		return device;

	struct gc_device description = describe(ordinal);
	if (!description.limits.max_threads)
		return NULL;

	GC_LOCKED(GC_LOCK_STATE);
	if (device->described)
		return device;
	memcpy(device, &description, offsetof(struct gc_device, described));
	gc_store(device->described, true);
	return device;
}

const struct gc_device *gc_device_next(const struct gc_device *device)
{
	for (int i = device ? device->ordinal + 1 : 0; i < GC_MAX_DEVICES; i++)
		if (gc_load(devices[i].described))
			return &devices[i];
	return NULL;
}

bool gc_device_is_usual(const struct gc_device *device)
{
	return memcmp(&device->limits, &gc_limits_of_every_gpu, offsetof(struct gc_device_limits, max_shared)) == 0;
}
