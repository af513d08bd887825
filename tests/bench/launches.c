/* Launches, through each way in, and what else a checker might cost. */
#include <dlfcn.h>
#include <stdlib.h>

#include "bench/driver.h"
#include "support/mock-cudart.h"

enum { KERNELS = 1000, STREAMS = 100, ALLOCATIONS = 100000 };

#define ARGUMENTS_OF(pointers)                                                                          \
	CUdeviceptr values[ARGUMENTS] = { (pointers)[0], (pointers)[1], (pointers)[2], (pointers)[3] }; \
	void *arguments[ARGUMENTS] = { values,	   values + 1, values + 2, values + 3,                  \
				       values + 4, values + 5, values + 6, values + 7 }

static void launch(enum variant variant)
{
	ARGUMENTS_OF(blocks);

	MUST(drivers[variant].cuLaunchKernel(function, 1, 1, 1, 32, 1, 1, 0, stream, arguments, NULL));
}

/* The loader has bound this program's own references to the wrappers. */
static void by_linking(void)
{
	drivers[CHECKED].cuLaunchKernel = cuLaunchKernel;
}

static void by_get_proc_address(void)
{
	MUST(cuGetProcAddress("cuLaunchKernel", (void **)&drivers[CHECKED].cuLaunchKernel, 12000, 0, NULL));
}

static void with_kernel_handle(void)
{
	CUlibrary library;

	MUST(cuLibraryLoadData(&library, kernels_in_ptx(1), NULL, NULL, 0, NULL, NULL, 0));
	MUST(cuLibraryGetKernel((CUkernel *)&function, library, kernel_name(0)));
}

static void launch_on_default_stream(enum variant variant)
{
	ARGUMENTS_OF(blocks);

	MUST(drivers[variant].cuLaunchKernel(function, 1, 1, 1, 32, 1, 1, 0, NULL, arguments, NULL));
}

static __typeof__(&cudaLaunchKernel) runtime_launches[VARIANTS];

/* Two copies of a shared cudart, of which one is loaded so that it finds the driver past the preload. */
static void through_cudart(void)
{
	const char *path = getenv("CUDART_LIBRARY");
	const char *copy = getenv("CUDART_COPY");
	void *bare = copy ? dlopen(copy, RTLD_NOW | RTLD_DEEPBIND) : NULL;

	if (!bare || !path || !dlopen(path, RTLD_NOW | RTLD_GLOBAL))
		give_up("needs a GPU and a shared cudart");
	with_kernel_handle();
	for (enum variant variant = 0; variant < VARIANTS; variant++)
		runtime_launches[variant] = dlsym(bare, "cudaLaunchKernel");
	runtime_launches[CHECKED] = symbol_for(BARE, "libgpucheck.so", "cudaLaunchKernel");
}

static void launch_through_cudart(enum variant variant)
{
	ARGUMENTS_OF(blocks);

	MUST(runtime_launches[variant](function, (struct dim3){ 1, 1, 1 }, (struct dim3){ 32, 1, 1 }, arguments, 0,
				       stream));
}

static void launch_with_attribute(enum variant variant)
{
	CUlaunchAttribute attribute = { .id = CU_LAUNCH_ATTRIBUTE_PRIORITY };
	CUlaunchConfig config = { 1, 1, 1, 32, 1, 1, 0, stream, &attribute, 1 };
	ARGUMENTS_OF(blocks);

	MUST(drivers[variant].cuLaunchKernelEx(&config, function, arguments, NULL));
}

static void launch_packed(enum variant variant)
{
	CUdeviceptr buffer[POINTERS + 2] = { blocks[0], blocks[1], blocks[2], blocks[3] };
	void *extra[] = { CU_LAUNCH_PARAM_BUFFER_POINTER, buffer, CU_LAUNCH_PARAM_BUFFER_SIZE,
			  &(size_t){ sizeof(buffer) }, CU_LAUNCH_PARAM_END };

	MUST(drivers[variant].cuLaunchKernel(function, 1, 1, 1, 32, 1, 1, 0, stream, NULL, extra));
}

static void with_stream_ordered_memory(void)
{
	for (int i = 0; i < POINTERS; i++)
		MUST(cuMemAllocAsync(&blocks[i], BLOCK_SIZE, stream));
}

static CUfunction functions[KERNELS];
static CUstream streams[STREAMS];
static CUdeviceptr allocations[ALLOCATIONS];

static void launch_from(enum variant variant, size_t kernel, size_t on, const size_t chosen[POINTERS])
{
	CUdeviceptr pointers[POINTERS] = { allocations[chosen[0]], allocations[chosen[1]], allocations[chosen[2]],
					   allocations[chosen[3]] };
	ARGUMENTS_OF(pointers);

	MUST(drivers[variant].cuLaunchKernel(functions[kernel % KERNELS], 1, 1, 1, 32, 1, 1, 0, streams[on % STREAMS],
					     arguments, NULL));
}

static size_t pick(size_t count)
{
	static uint64_t state;

	state = state * 6364136223846793005 + 1442695040888963407;
	return (state >> 32) * count >> 32;
}

static void with_many_of_each(void)
{
	CUmodule module;

	MUST(cuModuleLoadData(&module, kernels_in_ptx(KERNELS)));
	for (int i = 0; i < KERNELS; i++)
		MUST(cuModuleGetFunction(&functions[i], module, kernel_name(i)));
	for (int i = 0; i < STREAMS; i++)
		streams[i] = new_stream();
	for (int i = 0; i < ALLOCATIONS; i++)
		MUST(cuMemAlloc(&allocations[i], 1 + pick(16 << 10)));
	/* Past the first sight of each. */
	for (size_t i = 0; i < ALLOCATIONS; i += POINTERS)
		launch_from(CHECKED, i / POINTERS, i / POINTERS, (size_t[]){ i, i + 1, i + 2, i + 3 });
}

static void launch_at_random(enum variant variant)
{
	launch_from(variant, pick(KERNELS), pick(STREAMS),
		    (size_t[]){ pick(ALLOCATIONS), pick(ALLOCATIONS), pick(ALLOCATIONS), pick(ALLOCATIONS) });
}

/* The driver's locks drown gpucheck's share among threads, so this puts a launch that does nothing in its place. */
static void without_the_driver(void)
{
	if (!dlopen("idle-launch.so", RTLD_LAZY | RTLD_NOLOAD))
		give_up("needs idle-launch.so preloaded after gpucheck");
	drivers[BARE].cuLaunchKernel = drivers[AGAIN].cuLaunchKernel = drivers[CUPTI].cuLaunchKernel =
		symbol_for(BARE, "idle-launch.so", "cuLaunchKernel");
}

#define LAUNCH_PARAMETERS                                                                                            \
	CUfunction f, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz, unsigned shared, \
		CUstream on, void **arguments, void **extra

/* The least that a wrapper can do which sees the result. */
static CUresult forward(LAUNCH_PARAMETERS)
{
	CUresult result = drivers[BARE].cuLaunchKernel(f, gx, gy, gz, bx, by, bz, shared, on, arguments, extra);

	MUST(result);
	return result;
}

static void by_empty_wrapper(void)
{
	drivers[CHECKED].cuLaunchKernel = forward;
}

static __typeof__(&cuDeviceGetAttribute) ask_device;
static __typeof__(&cuFuncGetAttribute) ask_function;

/* A validator that keeps no state. */
static CUresult ask_and_forward(LAUNCH_PARAMETERS)
{
	int limit;

	for (int i = CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK; i <= CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK;
	     i++)
		MUST(ask_device(&limit, i, 0));
	MUST(ask_function(&limit, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, f));
	MUST(ask_function(&limit, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, f));
	MUST(ask_function(&limit, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, f));
	return forward(f, gx, gy, gz, bx, by, bz, shared, on, arguments, extra);
}

static void by_asking_validator(void)
{
	ask_device = symbol_for(BARE, "libcuda.so.1", "cuDeviceGetAttribute");
	ask_function = symbol_for(BARE, "libcuda.so.1", "cuFuncGetAttribute");
	drivers[CHECKED].cuLaunchKernel = ask_and_forward;
}

static void launch_no_blocks(enum variant variant)
{
	ARGUMENTS_OF(blocks);

	MUST(!drivers[variant].cuLaunchKernel(function, 0, 1, 1, 32, 1, 1, 0, stream, arguments, NULL));
}

static void with_freed_memory(void)
{
	MUST(cuMemFree(blocks[1]));
}

const struct workload workloads[] = {
	{ "launch", launch },
	{ "launch-linked", launch, by_linking },
	{ "launch-get-proc-address", launch, by_get_proc_address },
	{ "launch-kernel-default", launch_on_default_stream, with_kernel_handle },
	{ "launch-cudart", launch_through_cudart, through_cudart },
	{ "launch-attribute", launch_with_attribute },
	{ "launch-packed", launch_packed },
	{ "launch-stream-ordered", launch, with_stream_ordered_memory },
	{ "launch-rotating", launch_at_random, with_many_of_each, .batch = 5000 },
	{ "launch-16-threads", launch, .batch = 50, .threads = 16 },
	{ "idle-launch", launch, without_the_driver, .batch = 20000 },
	{ "idle-launch-16-threads", launch, without_the_driver, .batch = 20000, .threads = 16 },
	{ "peer-empty-wrapper", launch, by_empty_wrapper },
	{ "peer-asking-validator", launch, by_asking_validator },
	{ "finding-refused", launch_no_blocks },
	{ "finding-accepted", launch, with_freed_memory },
	{ 0 },
};
