#include <signal.h>
#include <stdlib.h>

#include <signal.h>

#include "harness/gpu.h"

#define DEAD "use-after-destroy"

static CUstream stream;
static CUevent event;
static CUfunction function;

static void destroy_a_stream(void)
{
	use_gpu(0);
	function = function_named("empty");
	stream = new_stream(0);
	OK(cuStreamDestroy(stream));
}

static void unload_a_function(void)
{
	use_gpu(0);

	CUmodule module = load_module("basic.ptx");
	OK(cuModuleGetFunction(&function, module, "empty"));
	OK(LAUNCH(function));
	OK(cuModuleUnload(module));
}

EXPECT_REPORT(module_unloaded, DEAD, "the function empty, which was destroyed by cuModuleUnload",
	      .related = "destroyed here")
{
	unload_a_function();
	FAILS(INVALID_HANDLE, LAUNCH(function));
}

EXPECT_REPORT(occupancy_of_an_unloaded_function, DEAD, "cuModuleUnload", .related = "obtained here")
{
	int grid;
	int block;

	unload_a_function();
	FAILS(INVALID_HANDLE, cuOccupancyMaxPotentialBlockSize(&grid, &block, function, NULL, 0, 0));
}

EXPECT_SILENCE(function_reborn_unseen)
{
	CUmodule module;

	unload_a_function();
	OK(UNSEEN(cuModuleLoad)(&module, image_path("basic.ptx")));

	const char *const names[] = { "empty", "static_16k", "bounded_256", "requires_128" };
	for (size_t i = 0; i < 4; i++) {
		OK(UNSEEN(cuModuleGetFunction)(&function, module, names[i]));
		OK(LAUNCH(function, .block = { 128, 1, 1 }));
	}
}

EXPECT_REPORT(library_unloaded, DEAD, "the kernel empty, which was destroyed by cuLibraryUnload", .may_crash = true)
{
	CUkernel kernel;

	use_gpu(0);

	CUlibrary library = load_library("basic.ptx");
	OK(cuLibraryGetKernel(&kernel, library, "empty"));
	OK(cuLibraryUnload(library));
	CHECK(LAUNCH(kernel) != CUDA_SUCCESS);
}

EXPECT_REPORT(function_from_an_unloaded_module, DEAD, "hmod is a module", .may_crash = true)
{
	use_gpu(0);

	CUmodule module = load_module("basic.ptx");
	OK(cuModuleUnload(module));
	cuModuleGetFunction(&function, module, "empty");
}

EXPECT_REPORT(stream_destroyed, DEAD, "hStream is a stream that was destroyed by cuStreamDestroy",
	      .related = "created here", .may_crash = true)
{
	destroy_a_stream();
	LAUNCH(function, .stream = stream);
}

EXPECT_REPORT(stream_destroyed_twice, DEAD, "a stream", .related = "destroyed here", .may_crash = true)
{
	destroy_a_stream();
	cuStreamDestroy(stream);
}

EXPECT_REPORT(query_destroyed_stream, DEAD, "a stream", .may_crash = true)
{
	CUcontext context;

	destroy_a_stream();
	cuStreamGetCtx(stream, &context);
}

EXPECT_SILENCE(stream_handle_reuse)
{
	destroy_a_stream();
	CHECK(new_stream(0) == stream);
	OK(LAUNCH(function, .stream = stream));
}

EXPECT_SILENCE(streams_that_are_always_created_unseen)
{
	use_gpu(0);
	function = function_named("empty");
	for (int i = 0; i < 3; i++) {
		OK(UNSEEN(cuStreamCreate)(&stream, 0));
		OK(LAUNCH(function, .stream = stream));
		OK(cuStreamDestroy(stream));
	}
}

EXPECT_REPORT(event_destroyed, DEAD, "hEvent is an event that was destroyed by cuEventDestroy", .may_crash = true)
{
	use_gpu(0);
	event = new_event();
	OK(cuEventDestroy(event));
	cuEventRecord(event, NULL);
}

EXPECT_REPORT(primary_reset, DEAD, "destroyed by cuDevicePrimaryCtxReset")
{
	CUcontext before = use_gpu(0);

	function = function_named("empty");
	OK(cuDevicePrimaryCtxReset(0));
	CHECK(use_gpu(0) == before);
	FAILS(INVALID_HANDLE, LAUNCH(function));
}

EXPECT_SILENCE(kernel_outlives_a_primary_reset)
{
	use_gpu(0);

	CUkernel kernel = kernel_named("empty");
	OK(LAUNCH(kernel));
	OK(cuDevicePrimaryCtxReset(0));
	use_gpu(0);
	OK(LAUNCH(kernel));
}

EXPECT_REPORT(primary_released_for_the_last_time, DEAD, "cuDevicePrimaryCtxRelease", .may_crash = true)
{
	use_gpu(0);
	stream = new_stream(0);
	OK(cuDevicePrimaryCtxRelease(0));
	cuStreamQuery(stream);
}

EXPECT_SILENCE(primary_released_but_still_retained)
{
	use_gpu(0);
	use_gpu(0);
	stream = new_stream(0);
	OK(cuDevicePrimaryCtxRelease(0));
	OK(cuStreamSynchronize(stream));
}

EXPECT_REPORT(event_dies_with_its_context, DEAD, "destroyed by cuCtxDestroy", .may_crash = true)
{
	CUcontext context = new_context();

	event = new_event();
	OK(cuCtxDestroy(context));
	cuEventSynchronize(event);
}

EXPECT_REPORT(context_destroyed, DEAD, "ctx is a context", .may_crash = true)
{
	CUcontext context = new_context();

	OK(cuCtxDestroy(context));
	cuCtxSetCurrent(context);
}

static void use_the_dead_event(void)
{
	cuEventQuery(event);
}

EXPECT_SILENCE(dead_handles_during_exit, .simulated_only = true)
{
	use_gpu(0);
	event = new_event();
	OK(cuDevicePrimaryCtxReset(0));
	atexit(use_the_dead_event);
}

EXPECT_REPORT(function_null, "invalid-handle", "f is NULL, not a function")
{
	use_gpu(0);
	FAILS(INVALID_HANDLE, LAUNCH(NULL));
}

EXPECT_REPORT(event_null, "invalid-handle", "hEvent is NULL, not an event")
{
	use_gpu(0);
	FAILS(INVALID_HANDLE, cuEventSynchronize(NULL));
}

EXPECT_REPORT(event_passed_as_stream, "invalid-handle", "should be a stream but is an event", .may_crash = true)
{
	use_gpu(0);
	FAILS(CONTEXT_IS_DESTROYED, LAUNCH(function_named("empty"), .stream = (CUstream)new_event()));
}

EXPECT_SILENCE(queries_that_fail_are_answers, .no_notes = true)
{
	CUcontext context = new_context();
	CUkernel kernel = kernel_named("empty");
	const char *name;
	unsigned version;
	int value;

	function = function_named("empty");
	FAILS(INVALID_HANDLE, cuFuncGetName(&name, (CUfunction)kernel));
	FAILS(INVALID_HANDLE, cuFuncGetAttribute(&value, CU_FUNC_ATTRIBUTE_NUM_REGS, (CUfunction)kernel));
	FAILS(INVALID_HANDLE, cuKernelGetName(&name, (CUkernel)function));
	OK(cuCtxDestroy(context));
	FAILS(INVALID_CONTEXT, cuCtxGetDevice(&value));
	CHECK(cuCtxGetApiVersion(context, &version) != CUDA_SUCCESS);
	unload_a_function();
	FAILS(INVALID_HANDLE, cuFuncGetName(&name, function));
}

#if CUDA_VERSION >= 12040
EXPECT_SILENCE(queries_across_contexts)
{
	CUcontext primary = use_gpu(0);
	CUcontext context;
	int value;

	function = function_named("empty");
	OK(cuStreamGetCtx(new_green_stream(new_green_context(16)), &context));
	CHECK(context != primary);
	new_context();
	OK(cuFuncGetAttribute(&value, CU_FUNC_ATTRIBUTE_NUM_REGS, function));
}
#endif

/* The simulated driver has no arrays. */
EXPECT_REPORT(destroyed_array_in_a_copy, "use-after-destroy", "srcArray is an array",
	      .environment = { "GPUCHECK_ACTION=abort" }, .signal = SIGABRT)
{
	char row[64];
	CUDA_MEMCPY2D copy = { .srcMemoryType = CU_MEMORYTYPE_ARRAY,
			       .dstMemoryType = CU_MEMORYTYPE_HOST,
			       .dstHost = row,
			       .WidthInBytes = 64,
			       .Height = 1 };

	if (!on_real_driver())
		skip("needs a GPU");
	use_gpu(0);
	OK(cuArrayCreate(&copy.srcArray, &(CUDA_ARRAY_DESCRIPTOR){ 16, 16, CU_AD_FORMAT_FLOAT, 1 }));
	OK(cuMemcpy2D(&copy));
	OK(cuArrayDestroy(copy.srcArray));
	cuMemcpy2D(&copy);
}

#if CUDA_VERSION >= 12040
static CUstream stream_of_a_destroyed_green_context(void)
{
	use_gpu(0);

	CUgreenCtx green = new_green_context(16);
	stream = new_green_stream(green);
	OK(cuGreenCtxDestroy(green));
	return stream;
}

EXPECT_REPORT(stream_used_after_its_green_context, "use-after-destroy", "destroyed by cuGreenCtxDestroy",
	      .simulated_only = true)
{
	CHECK(cuStreamSynchronize(stream_of_a_destroyed_green_context()) != CUDA_SUCCESS);
}
#endif

#if CUDA_VERSION >= 13010
EXPECT_SILENCE(stream_destroyed_after_its_green_context)
{
	use_gpu(0);
	need_driver(13010);
	FAILS(STREAM_DETACHED, cuStreamQuery(stream_of_a_destroyed_green_context()));
	OK(cuStreamDestroy(stream));
}

EXPECT_REPORT(stream_destroyed_twice_after_its_green_context, "use-after-destroy", "destroyed by cuStreamDestroy",
	      .may_crash = true, .simulated_only = true)
{
	OK(cuStreamDestroy(stream_of_a_destroyed_green_context()));
	cuStreamDestroy(stream);
}
#elif CUDA_VERSION >= 12040
EXPECT_REPORT(older_driver_refuses_to_destroy_it, "use-after-destroy", "destroyed by cuGreenCtxDestroy",
	      .simulated_only = true)
{
	FAILS(CONTEXT_IS_DESTROYED, cuStreamDestroy(stream_of_a_destroyed_green_context()));
}
#endif
