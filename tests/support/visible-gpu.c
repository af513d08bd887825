/* A preload for after gpucheck, which prints what the driver would find in CUDA_VISIBLE_DEVICES as it starts. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

int cuInit(unsigned flags);

int cuInit(unsigned flags)
{
	int (*real)(unsigned) = dlsym(dlopen("libcuda.so.1", RTLD_LAZY), "cuInit");

	printf("the driver sees %s\n", getenv("CUDA_VISIBLE_DEVICES"));
	return real(flags);
}
