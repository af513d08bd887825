/* What the cases about graphs share: one stream, one allocation, and the latest graph, node and executable. */
#pragma once

#include "harness/gpu.h"

#define FREED "graph-freed-memory"

static CUstream stream;
static CUdeviceptr data;
static CUgraph graph;
static CUgraphNode node;
static CUgraphExec executable;

static inline void prepare(void)
{
	use_gpu(0);
	stream = new_stream(CU_STREAM_NON_BLOCKING);
	allocate(1000);
	data = allocate(1000);
}

static inline void begin(void)
{
	OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
}

static inline void instantiate(CUgraph source)
{
	OK(cuGraphInstantiate(&executable, source, 0));
}

static inline void end(void)
{
	OK(cuStreamEndCapture(stream, &graph));
	instantiate(graph);
}

static inline void capture_use_of(CUdeviceptr address)
{
	begin();
	use_on(stream, address);
	end();
}

static inline void replay(void)
{
	OK(cuGraphLaunch(executable, stream));
	OK(cuStreamSynchronize(stream));
}

static inline void free_and_replay(void)
{
	OK(cuMemFree(data));
	replay();
}

static inline CUDA_KERNEL_NODE_PARAMS *node_using(CUdeviceptr address)
{
	static CUdeviceptr argument;
	static int count;
	static void *arguments[] = { &argument, &count };
	static CUDA_KERNEL_NODE_PARAMS parameters = { NULL, 1, 1, 1, 32, 1, 1, 0, arguments, NULL, NULL, NULL };

	if (!parameters.func)
		parameters.func = function_named("_Z6ignorePfi");
	argument = address;
	return &parameters;
}

static inline CUgraph graph_using(CUdeviceptr address)
{
	OK(cuGraphCreate(&graph, 0));
	OK(cuGraphAddKernelNode(&node, graph, NULL, 0, node_using(address)));
	return graph;
}

static inline CUgraph graph_around(CUgraph child)
{
	OK(cuGraphCreate(&graph, 0));
	OK(cuGraphAddChildGraphNode(&node, graph, NULL, 0, child));
	OK(cuGraphDestroy(child));
	return graph;
}
