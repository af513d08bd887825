/* Calls the driver before gpucheck's constructor has run, and after its destructors would have. */
#include <cuda.h>
#include <stddef.h>

__attribute__((constructor)) static void start(void)
{
	cuInit(0);
}

__attribute__((destructor)) static void finish(void)
{
	cuEventQuery(NULL);
	cuInit(0);
}
