/* Code in a library with the name of one of NVIDIA's. */
#include <cuda.h>

int ask_for_kernel(void *library);

int ask_for_kernel(void *library)
{
	CUkernel kernel;
	volatile CUresult result = cuLibraryGetKernel(&kernel, library, "empty");

	return result;
}
