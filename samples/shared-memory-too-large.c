/* A kernel gets more than 48 KiB of shared memory only if it opts in. */
#include "sample.h"

int main(void)
{
	float *data = NULL;
	int count = 0;
	void *arguments[] = { &data, &count };

	use_gpu(0);
	show("the launch", cuLaunchKernel(load_scale(), 1, 1, 1, 256, 1, 1, 64 << 10, NULL, arguments, NULL));
	return 0;
}
