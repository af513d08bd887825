/*
 * Stands in for a shared cudart, which cannot run on the simulated driver. Built once for each VERSION. A function is
 * the address of a CUfunction, and a launch returns VERSION plus the result, to show which copy was reached.
 */
#include "support/mock-cudart.h"

#include <cuda.h>

int cudaGetFuncBySymbol(void **handle, const void *function)
{
	*handle = *(void *const *)function;
	return 0;
}

int cudaLaunchKernel(const void *function, struct dim3 grid, struct dim3 block, void **arguments, size_t shared,
		     void *stream)
{
	if (VERSION < 13000 && (!grid.x || grid.y > 65535 || block.x > 1024))
		return VERSION + INVALID_CONFIGURATION;
	return VERSION + cuLaunchKernel(*(const CUfunction *)function, grid.x, grid.y, grid.z, block.x, block.y,
					block.z, (unsigned)shared, stream, arguments, NULL);
}

int cudaLaunchKernelExC(const struct launch_config *config, const void *function, void **arguments)
{
	return cudaLaunchKernel(function, config->grid, config->block, arguments, config->shared, config->stream);
}
