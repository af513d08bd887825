/* A graph outlives its buffer. Every call succeeds, and the replay writes over someone else's data. */
#include "sample.h"

static CUgraphExec capture_step(CUstream stream, CUdeviceptr data)
{
	CUfunction scale = load_scale();
	int count = 1;
	void *arguments[] = { &data, &count };
	CUgraph graph;
	CUgraphExec step;

	must(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
	must(cuLaunchKernel(scale, 1, 1, 1, 1, 1, 1, 0, stream, arguments, NULL));
	must(cuStreamEndCapture(stream, &graph));
	must(cuGraphInstantiate(&step, graph, 0));
	return step;
}

int main(void)
{
	CUstream stream;
	CUdeviceptr weights;
	CUdeviceptr results;

	use_gpu(0);
	must(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
	must(cuMemAlloc(&weights, 4096));

	CUgraphExec step = capture_step(stream, weights);
	must(cuMemFree(weights));
	must(cuMemAlloc(&results, 4096));
	show("the replay", cuGraphLaunch(step, stream));
	show("the wait", cuStreamSynchronize(stream));
	return 0;
}
