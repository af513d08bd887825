// An ordinary nvcc program. Its argument chooses the mistake, if any.
#include <cstdio>
#include <string>
#include <thread>

__global__ void saxpy(float *y, int n)
{
	int i = blockIdx.x * blockDim.x + threadIdx.x;

	if (i < n)
		y[i] = 2 * y[i] + 1;
}

static void step(float *y, int n, size_t shared)
{
	saxpy<<<(n + 255) / 256, 256, shared>>>(y, n); // the finding's line
	printf("%s\n", cudaGetErrorName(cudaGetLastError()));
}

int main(int argc, char **argv)
{
	std::string mistake = argc > 1 ? argv[1] : "";
	float *y;
	float first;

	for (int round = 0; round < 2; round++) {
		cudaDeviceReset();
		cudaMalloc(&y, 1000 * sizeof(*y));
		cudaMemset(y, 0, 1000 * sizeof(*y));
		// The runtime gives a new thread its context by itself.
		std::thread(step, y, 1000, 0).join();
	}
	step(y, mistake == "zero-grid" ? 0 : 1000,
	     mistake == "shared"    ? 65536 :
	     mistake == "shared-4g" ? (1UL << 32) + 16 :
				      0);
	cudaMemcpy(&first, y, sizeof(first), cudaMemcpyDeviceToHost);
	printf("%g\n", first);
	return cudaFree(y);
}
