#pragma once

#include "cuda/state/origin.h"
#include "launch/launch.h"

enum { GC_MAX_DEVICES = 64, GC_USUAL_MAX_THREADS = 1024 };

struct gc_device {
	struct gc_device_limits limits;
	uint64_t bit; /* in a set of devices */
	int ordinal;
	unsigned sm;
	unsigned multiprocessors;
	unsigned default_shared;   /* per block, without opting in */
	unsigned oversized_shared; /* per block, under GC_MODE_OVERSIZED */
	unsigned max_policy_window;
	unsigned sync_domains;
	bool clusters;
	bool cooperative;
	bool reads_pageable;
	bool described;
	bool used;		    /* for a launch, a copy or a fill */
	struct gc_origin opened;    /* its first context */
	struct gc_context *primary; /* NULL until its handle has been seen */
};

/* Immortal. NULL for an ordinal that the driver does not know. */
struct gc_device *gc_device_get(CUdevice ordinal);

/* For a launch whose device is not known. */
extern const struct gc_device_limits gc_limits_of_every_gpu;
/* Whether it has those limits, shared memory aside, as every GPU so far does. */
bool gc_device_is_usual(const struct gc_device *device);

/* The next device that has been seen, or the first for NULL. */
const struct gc_device *gc_device_next(const struct gc_device *device);

static inline void gc_device_mark_used(struct gc_device *device)
{
	if (!gc_peek(device->used))
		gc_store(device->used, true);
}
