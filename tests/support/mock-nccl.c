/* Code in a library with the name of one of NVIDIA's. */
#include <cuda.h>

int allocate_inside(CUdeviceptr *address, size_t size);
int ask_for_kernel(void *library);
int upload_inside(CUdeviceptr target, const void *source, size_t size);

int allocate_inside(CUdeviceptr *address, size_t size)
{
	volatile CUresult result = cuMemAlloc(address, size);

	return result;
}

int ask_for_kernel(void *library)
{
	CUkernel kernel;
	volatile CUresult result = cuLibraryGetKernel(&kernel, library, "empty");

	return result;
}

int upload_inside(CUdeviceptr target, const void *source, size_t size)
{
	volatile CUresult result = cuMemcpyHtoDAsync(target, source, size, NULL);

	return result;
}
