/* Preloaded after gpucheck, this stands in for the driver's launch and does nothing. */
#include <cuda.h>

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
			unsigned block_y, unsigned block_z, unsigned shared, CUstream stream, void **arguments,
			void **extra)
{
	return CUDA_SUCCESS;
}
