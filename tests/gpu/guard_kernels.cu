// An extension's kernels, called through ctypes so that it builds in seconds. Each launcher takes the same arguments.
#include <cuda_runtime.h>

static __device__ int place()
{
	return blockIdx.x * blockDim.x + threadIdx.x;
}

__global__ void correct(float *out, const float *in, int count)
{
	if (place() < count)
		out[place()] = 2 * in[place()];
}

__global__ void inclusive_bound(float *out, const float *in, int count)
{
	if (place() <= count)
		out[place()] = in[place()];
}

__global__ void no_bound(float *out, const float *in, int count)
{
	out[place()] = place() < count ? in[place()] : 0;
}

__global__ void scatter_add(float *out, const long *indexes, int count)
{
	if (place() < count)
		atomicAdd(&out[indexes[place()]], 1e-9f);
}

__global__ void shift_left(float *out, const float *in, int count)
{
	if (place() < count)
		out[place() - 1] = in[place()];
}

__global__ void whole_warps_only(float *out, const float *in, int count)
{
	if (place() < count / 32 * 32)
		out[place()] = 2 * in[place()];
}

#define LAUNCHER(kernel, input)                                                                     \
	extern "C" int launch_##kernel(float *out, const input *in, int count, cudaStream_t stream) \
	{                                                                                           \
		kernel<<<count / 256 + 1, 256, 0, stream>>>(out, in, count);                        \
		return cudaGetLastError();                                                          \
	}

LAUNCHER(correct, float)
LAUNCHER(inclusive_bound, float)
LAUNCHER(no_bound, float)
LAUNCHER(scatter_add, long)
LAUNCHER(shift_left, float)
LAUNCHER(whole_warps_only, float)
