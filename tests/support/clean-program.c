/*
 * A correct program that has gpucheck do all that a memory checker might object to: probe arguments that are partly
 * uninitialized, read the image that is its argument, and name the stack of a note.
 */
#include "sample.h"

int main(int argc, char **argv)
{
	CUmodule module;
	CUfunction function;
	CUdeviceptr data;
	int *count = malloc(2 * sizeof(*count));

	use_gpu(0);
	must(cuModuleLoad(&module, argv[1]));
	must(cuModuleGetFunction(&function, module, "_Z6ignorePfi"));
	must(cuMemAlloc(&data, 256));
	if (count)
		*count = 1;
	must(cuLaunchKernel(function, 1, 1, 1, 32, 1, 1, 0, NULL, (void *[]){ &data, count }, NULL));
	free(count);
	return cuModuleGetFunction(&function, module, "absent") != CUDA_ERROR_NOT_FOUND;
}
