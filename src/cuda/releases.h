/*
 * What later CUDA releases added, by number. A program may use these on a new driver, whichever headers gpucheck was
 * built with.
 */
#pragma once

#include "cuda/driver.h"

/* The first driver with each. */
enum gc_release {
	GC_HAS_LAUNCH_MODES = 13020,
	GC_HAS_DESKTOP_CUBINS_ON_TEGRA = 13020,
	GC_HAS_FUNCTION_MODES = 13040,
	GC_HAS_OVERSIZED_SHARED = 13040,
	GC_HAS_31_BIT_TENSOR_MAPS = 13050,
};

static inline bool gc_driver_has(enum gc_release release)
{
	int version = 0;

	GC_DRIVER(cuDriverGetVersion)(&version);
	return version >= (int)release;
}

/* Each launch attribute's value has the layout of the older member of CUlaunchAttributeValue that is named here. */
#define GC_ATTRIBUTE_PREFERRED_CLUSTER ((CUlaunchAttributeID)11) /* clusterDim */
#define GC_ATTRIBUTE_COMPLETION_EVENT ((CUlaunchAttributeID)12)	 /* programmaticEvent */
#define GC_ATTRIBUTE_DEVICE_UPDATABLE ((CUlaunchAttributeID)13)	 /* an int */
#define GC_ATTRIBUTE_CARVEOUT ((CUlaunchAttributeID)14)		 /* an int */
#define GC_ATTRIBUTE_NVLINK_SCHEDULING ((CUlaunchAttributeID)16) /* an int */
#define GC_ATTRIBUTE_CLUSTER_MODE ((CUlaunchAttributeID)17)	 /* an int: a gc_mode */
#define GC_ATTRIBUTE_SHARED_MODE ((CUlaunchAttributeID)18)	 /* an int: a gc_mode */

#define GC_NODE_COPY_BATCH ((CUgraphNodeType)14)
#define GC_NODE_FABRIC_COPY_BATCH ((CUgraphNodeType)18)

#define GC_FUNCTION_SHARED_MODE ((CUfunction_attribute)17)
#define GC_DEVICE_OVERSIZED_SHARED ((CUdevice_attribute)150)

/* How large a cluster or a block's shared memory may be. Any but the first overrides the function's opt-in. */
enum gc_mode {
	GC_MODE_DEFAULT,
	GC_MODE_PORTABLE,
	GC_MODE_NON_PORTABLE,
	GC_MODE_OVERSIZED, /* for shared memory only; the next value, which also prefers that, allows as much */
};
