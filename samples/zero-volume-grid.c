/* An empty input gives a grid of no blocks. */
#include "sample.h"

static CUresult scale_all(CUfunction scale, float *data, int count)
{
	void *arguments[] = { &data, &count };

	return cuLaunchKernel(scale, (count + 255) / 256, 1, 1, 256, 1, 1, 0, NULL, arguments, NULL);
}

int main(void)
{
	use_gpu(0);
	show("the launch", scale_all(load_scale(), NULL, 0));
	return 0;
}
