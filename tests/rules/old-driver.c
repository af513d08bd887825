/* Over a driver of CUDA 12.0, which cannot name a kernel, list its parameters or keep a log. */
#include <dlfcn.h>
#include <string.h>

#include "harness/gpu.h"

#define OLD_DRIVER .preload_after = "cuda-12.0/libcuda.so.1", .simulated_only = true

static void use_old_driver(void)
{
	int version;

	use_gpu(0);
	OK(cuDriverGetVersion(&version));
	CHECK(version == 12000 && !dlsym(RTLD_DEFAULT, "cuFuncGetName") && !dlsym(RTLD_DEFAULT, "cuFuncGetParamInfo"));
}

static void says_what_is_unseen(const struct outcome *outcome)
{
	CHECK(strstr(text_at(outcome->reports, "/0/coverage/blind_spots/0"), "arguments"));
}

EXPECT_SILENCE(correct_program, OLD_DRIVER, .launches = 6, .verify = says_what_is_unseen)
{
	use_old_driver();

	CUstream stream = new_stream(0);
	CUdeviceptr data = allocate_on(stream, 64);
	for (int i = 0; i < 3; i++) {
		use_on(stream, data);
		OK(LAUNCH(function_named("_Z4fillPfi"), .stream = stream, ARGUMENTS(&data, &i)));
	}
	OK(cuMemFreeAsync(data, stream));
}

EXPECT_REPORT(launch_bounds, "block-too-large", "bounded_256 does not run", OLD_DRIVER)
{
	use_old_driver();
	FAILS(INVALID_VALUE, LAUNCH(kernel_named("bounded_256"), .block = { 257, 1, 1 }));
}

EXPECT_REPORT(unloaded_function, "use-after-destroy", "the function empty", OLD_DRIVER)
{
	CUfunction function;

	use_old_driver();

	CUmodule module = load_module("basic.ptx");
	OK(cuModuleGetFunction(&function, module, "empty"));
	OK(cuModuleUnload(module));
	LAUNCH(function);
}

EXPECT_SILENCE(unseen_function_at_a_dead_address, OLD_DRIVER)
{
	CUfunction dead;
	CUfunction reborn;

	use_old_driver();

	CUmodule module = load_module("basic.ptx");
	OK(cuModuleGetFunction(&dead, module, "empty"));
	OK(cuModuleUnload(module));
	module = load_module("basic.ptx");
	for (const char *const *name = (const char *const[]){ "empty", "static_16k", "bounded_256", NULL }; *name;
	     name++) {
		OK(UNSEEN(cuModuleGetFunction)(&reborn, module, *name));
		OK(LAUNCH(reborn));
	}
}

EXPECT_REPORT(unseen_function_has_limits, "block-too-large", "allow 256", OLD_DRIVER)
{
	CUfunction function;

	use_old_driver();
	OK(UNSEEN(cuModuleGetFunction)(&function, load_module("basic.ptx"), "bounded_256"));
	LAUNCH(function, .block = { 257, 1, 1 });
}

EXPECT_WARNING(captured_fill_of_freed_memory, "graph-freed-memory", "dstDevice", OLD_DRIVER)
{
	CUgraphExec executable;
	CUgraph graph;

	use_old_driver();

	CUstream stream = new_stream(0);
	CUdeviceptr data = allocate(64);
	OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
	OK(cuMemsetD8Async(data, 0, 64, stream));
	OK(cuStreamEndCapture(stream, &graph));
	OK(cuGraphInstantiate(&executable, graph, 0));
	OK(cuMemFree(data));
	cuGraphLaunch(executable, stream);
}
