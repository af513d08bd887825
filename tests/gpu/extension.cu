// A PyTorch extension's kernels, called through ctypes so that it builds in seconds. Each function has a correct use
// and one that is wrong with several devices.
#include <cuda_runtime.h>

static const int shared_bytes = 64 << 10;

__global__ void add_one(float *data, int count)
{
	if (threadIdx.x < count)
		data[threadIdx.x] += 1;
}

__global__ void reverse(float *data, int count)
{
	extern __shared__ float tile[];

	tile[threadIdx.x] = data[threadIdx.x];
	__syncthreads();
	data[threadIdx.x] = tile[count - 1 - threadIdx.x];
}

extern "C" int launch_add_one(float *data, int count)
{
	add_one<<<1, 256>>>(data, count); // the line of extension_without_guard
	return cudaGetLastError();
}

extern "C" int launch_reverse(float *data, int count, int opt_in)
{
	if (opt_in)
		cudaFuncSetAttribute(reverse, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes);
	reverse<<<1, count, shared_bytes>>>(data, count); // the line of opt_in_made_once
	return cudaGetLastError();
}
