// Kernels whose metadata only a compiler can supply.

extern "C" __global__ void empty()
{
}

extern "C" __global__ void __launch_bounds__(256) bounded_256()
{
}

extern "C" __global__ void static_16(float *out)
{
	__shared__ volatile float tile[4];

	tile[threadIdx.x % 4] = 1;
	if (out)
		*out = tile[0];
}

// Keeps enough values live to need more registers than 1024 threads can have.
extern "C" __global__ void many_registers(volatile float *data)
{
	float values[100];

	if (!data)
		return;
#pragma unroll
	for (int i = 0; i < 100; i++)
		values[i] = data[i];
#pragma unroll
	for (int i = 0; i < 100; i++)
		data[i] = values[99 - i];
}

struct Large {
	char bytes[5000];
};

extern "C" __global__ void large_parameters(Large large, char tail, double *out)
{
	if (out)
		*out = large.bytes[4] + tail;
}

#if __CUDA_ARCH__ >= 900 && __CUDACC_VER_MAJOR__ >= 13
extern "C" __global__ void __block_size__((64, 1, 1), (2, 1, 1)) fixed_block()
{
}
#endif
