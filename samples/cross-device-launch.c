/* A function that was loaded once is used on every GPU. This one needs two of them, or --devices 2. */
#include "sample.h"

static CUstream open_stream(int gpu)
{
	CUstream stream;

	use_gpu(gpu);
	must(cuStreamCreate(&stream, 0));
	return stream;
}

int main(void)
{
	float *data = NULL;
	int count = 0;
	void *arguments[] = { &data, &count };

	use_gpu(0);

	CUfunction scale = load_scale();
	for (int gpu = 0; gpu < 2; gpu++)
		show("the launch", cuLaunchKernel(scale, 1, 1, 1, 256, 1, 1, 0, open_stream(gpu), arguments, NULL));
	return 0;
}
