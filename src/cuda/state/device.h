#pragma once

#include "cuda/headers.h"
#include "launch/launch.h"

enum { GC_MAX_DEVICES = 64 };

struct gc_device {
	struct gc_device_limits limits;
	int ordinal;
	unsigned sm;
	unsigned multiprocessors;
	unsigned default_shared; /* per block, without opting in */
	unsigned max_policy_window;
	unsigned sync_domains;
	bool clusters;
	bool cooperative;
	bool described;
	struct gc_context *primary; /* NULL until its handle has been seen */
};

/* Immortal. NULL for an ordinal that the driver does not know. */
struct gc_device *gc_device_get(CUdevice ordinal);

/* For a launch whose device is not known. */
extern const struct gc_device_limits gc_limits_of_every_gpu;
