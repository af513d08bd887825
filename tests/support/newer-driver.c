/* What a driver of a future release adds to the simulated one, which it is linked to. */
#include <cuda.h>
#include <string.h>

int cuCtxSynchronize_v9(void);
int cuStreamSettle(int a, int b, int c, int d, int e, int f, int g, int h, int i);
int cuStreamGetMood(void);

CUresult cuDriverGetVersion(int *version)
{
	*version = 99000;
	return CUDA_SUCCESS;
}

int cuCtxSynchronize_v9(void)
{
	return 45;
}

int cuStreamSettle(int a, int b, int c, int d, int e, int f, int g, int h, int i)
{
	return a + b + c + d + e + f + g + h + i;
}

int cuStreamGetMood(void)
{
	return 45;
}

CUresult cuGetProcAddress(const char *name, void **address, int version, cuuint64_t flags,
			  CUdriverProcAddressQueryResult *status)
{
	*address = strcmp(name, "cuCtxSynchronize") == 0 ? (void *)cuCtxSynchronize_v9 :
		   strcmp(name, "cuStreamSettle") == 0	 ? (void *)cuStreamSettle :
							   (void *)cuStreamGetMood;
	return CUDA_SUCCESS;
}
