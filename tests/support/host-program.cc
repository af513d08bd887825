// A correct threaded C++ program, to be built with each sanitizer.
#include <cuda.h>

#include <stdexcept>
#include <thread>
#include <vector>

static void use_driver(CUcontext context)
{
	cuCtxSetCurrent(context);
	for (int i = 0; i < 100; i++) {
		CUstream stream;

		if (cuStreamCreate(&stream, 0) != CUDA_SUCCESS || cuStreamDestroy(stream) != CUDA_SUCCESS)
			std::terminate();
	}
}

int main()
{
	std::vector<std::thread> threads(4);
	CUcontext context;

	if (cuInit(0) != CUDA_SUCCESS || cuDevicePrimaryCtxRetain(&context, 0) != CUDA_SUCCESS)
		return 1;
	for (auto &thread : threads)
		thread = std::thread(use_driver, context);
	for (auto &thread : threads)
		thread.join();
	// A failure, so that a stack has been unwound and named before the exception is thrown.
	cuInit(1);
	try {
		throw std::runtime_error("caught below");
	} catch (const std::runtime_error &) {
		return 0;
	}
}
