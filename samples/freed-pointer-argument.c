/* A pool that declares its blocks through gpucheck.h, so that a stale pointer into it is seen. */
#include <gpucheck.h>

#include "sample.h"

static CUdeviceptr slab;
static size_t used;

static void *pool_take(size_t size)
{
	void *block = (void *)(slab + used);

	used += size;
	gpucheck_pool_alloc(block, size);
	return block;
}

int main(void)
{
	use_gpu(0);
	must(cuMemAlloc(&slab, 1 << 20));

	void *scratch = pool_take(4096);
	int count = 1;
	void *arguments[] = { &scratch, &count };
	gpucheck_name_buffer(scratch, "scratch");
	gpucheck_pool_free(scratch);
	show("the launch", cuLaunchKernel(load_scale(), 1, 1, 1, 1, 1, 1, 0, NULL, arguments, NULL));
	show("the wait", cuCtxSynchronize());
	return 0;
}
