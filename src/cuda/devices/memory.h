/* Which logical device memory is on. */
#pragma once

#include "cuda/devices/owners.h"

/* Device 0 for an address that the driver does not know. */
CUdevice gc_device_of_address(CUdeviceptr address);

/* GC_NO_DEVICE for a pool of host memory, and device 0 for one that is not known. */
CUdevice gc_device_of_pool(CUmemoryPool pool);

/* Memory that a graph allocates has no context and no pool to tell its device by. */
void gc_graph_memory_made(struct gc_range range, CUdevice device);
