/*
 * Launches as the CUDA runtime gets them. Up to 12.9 it rejects a bad grid or block without telling the driver, and
 * every version cuts the shared memory size to 32 bits. Everything else is left to the driver's wrappers.
 */
#pragma once

#include "base/compiler.h"

/* The runtime's ABI, spelled out because its headers need the CUDA compiler's. */
struct gc_dim3 {
	unsigned x, y, z;
};

/* The start of cudaLaunchConfig_t. */
struct gc_runtime_config {
	struct gc_dim3 grid;
	struct gc_dim3 block;
	size_t shared;
};

/* Whether a rule would report it. NULL is left to the runtime. */
bool gc_runtime_launch_is_suspect(const struct gc_runtime_config *config);

/*
 * Reports it, and makes the driver's wrappers pass over the thread's launch until gc_runtime_launch_end. Returns false,
 * doing nothing, if another layer already has. `kernel` is its name, or NULL.
 */
bool gc_runtime_launch_begin(const char *api, const struct gc_runtime_config *config, const char *kernel);
void gc_runtime_launch_end(void);
