/* What the cases of GUARD share. */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "gpucheck.h"
#include "harness/gpu.h"

#define GUARDED(...) .environment = { "GPUCHECK_GUARD=1", __VA_ARGS__ }
#define EXPECT_OVERRUN(name, text, ...) EXPECT_REPORT(name, "buffer-overrun", text, GUARDED(), __VA_ARGS__)
#define EXPECT_NO_OVERRUN(name, ...) EXPECT_SILENCE(name, GUARDED(), .verify = sees_everything, __VA_ARGS__)

#define STORE "store(char*, long, long, int)"

static inline CUfunction writer(const char *name)
{
	static CUmodule module;
	static CUcontext loaded_in;
	CUcontext current;
	CUfunction function;

	OK(cuCtxGetCurrent(&current));
	if (current != loaded_in)
		module = load_module("writers.ptx");
	loaded_in = current;
	OK(cuModuleGetFunction(&function, module, name));
	return function;
}

/* Sets data[first] up to data[end] to 1. */
static inline void store(CUstream stream, CUdeviceptr data, long first, long end)
{
	OK(LAUNCH(writer("_Z5storePclli"), .block = { 1, 1, 1 }, .stream = stream,
		  ARGUMENTS(&data, &first, &end, &(int){ 1 })));
}

static inline bool holds_only(CUdeviceptr data, size_t size, unsigned char value)
{
	unsigned char *bytes = malloc(size);
	size_t alike = 0;

	OK(cuMemcpyDtoH(bytes, data, size));
	while (alike < size && bytes[alike] == value)
		alike++;
	free(bytes);
	return alike == size;
}

static inline long overruns(void)
{
	return gpucheck_finding_count("buffer-overrun");
}

static inline void begin_capture(CUstream stream)
{
	writer("_Z5storePclli");
	OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
}

static inline CUgraphExec end_capture(CUstream stream)
{
	CUgraph graph;
	CUgraphExec executable;

	OK(cuStreamEndCapture(stream, &graph));
	OK(cuGraphInstantiate(&executable, graph, 0));
	OK(cuGraphDestroy(graph));
	return executable;
}

static inline void replay(CUgraphExec graph, CUstream stream)
{
	OK(cuGraphLaunch(graph, stream));
	OK(cuStreamSynchronize(stream));
}
