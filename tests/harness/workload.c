#include "harness/workload.h"

#define KERNEL "_Z6ignorePfi"

static CUcontext primary;
static const char *code;
static CUfunction function;
static CUkernel kernel;
static CUstream common_stream;
static CUdeviceptr common_memory;
static CUdeviceptr common_ordered;
static CUevent common_event;

void workload_prepare(void)
{
	primary = use_gpu(0);
	code = read_whole_file(image_path("basic.ptx"));
	function = function_named(KERNEL);
	kernel = kernel_named(KERNEL);
	common_stream = new_stream(CU_STREAM_NON_BLOCKING);
	common_memory = allocate(1 << 20);
	common_ordered = allocate_on(common_stream, 4096);
	common_event = new_event();
	OK(cuEventRecord(common_event, common_stream));
	OK(cuStreamSynchronize(common_stream));
}

static void use(void *launched, CUstream stream, CUdeviceptr address)
{
	OK(LAUNCH(launched, .stream = stream, ARGUMENTS(&address, &(int){ 1 })));
}

static void replay(CUstream stream, CUdeviceptr address)
{
	CUgraph graph;
	CUgraphExec executable;

	OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
	use(function, stream, address);
	OK(cuStreamEndCapture(stream, &graph));
	OK(cuGraphInstantiate(&executable, graph, 0));
	OK(cuGraphDestroy(graph));
	OK(cuGraphLaunch(executable, stream));
	OK(cuGraphLaunch(executable, stream));
	OK(cuStreamSynchronize(stream));
	OK(cuGraphExecDestroy(executable));
}

static void use_own_module(CUstream stream, CUdeviceptr address)
{
	CUmodule module;
	CUfunction loaded;

	OK(cuModuleLoadData(&module, code));
	OK(cuModuleGetFunction(&loaded, module, KERNEL));
	use(loaded, stream, address);
	OK(cuStreamSynchronize(stream));
	OK(cuModuleUnload(module));
}

/* Its stream and its memory die with it. */
static void use_own_context(void)
{
	CUcontext context = new_context();

	use(kernel, new_stream(0), allocate(4096));
	OK(cuCtxDestroy(context));
	OK(cuCtxSetCurrent(primary));
}

static void use_host_and_mapped_memory(CUstream stream)
{
	char pageable[64] = "";
	CUdeviceptr mapped = reserve(1);
	void *pinned;

	map_at(mapped);
	grant_access(mapped, 0);
	OK(cuMemAllocHost(&pinned, 4096));
	OK(cuMemcpyHtoDAsync(mapped, pageable, sizeof(pageable), stream));
	OK(cuMemcpyDtoHAsync(pinned, mapped, 4096, stream));
	use(function, stream, mapped);
	OK(cuStreamSynchronize(stream));
	OK(cuMemFreeHost(pinned));
	OK(cuMemUnmap(mapped, MAPPING_SIZE));
	OK(cuMemAddressFree(mapped, MAPPING_SIZE));
}

void workload_round(unsigned number)
{
	OK(cuCtxSetCurrent(primary));

	size_t size = 256 << (number % 14);
	CUstream first = new_stream(CU_STREAM_NON_BLOCKING);
	CUstream second = new_stream(CU_STREAM_NON_BLOCKING);
	CUdeviceptr plain = allocate(size);
	CUdeviceptr ordered = allocate_on(first, size);

	OK(cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 1024 << number / 100 % 2));
	OK(cuMemsetD8Async(plain + size - 64, 0, 64, first));
	OK(cuMemcpyDtoDAsync(ordered + size - 64, plain, 64, first));
	use(function, first, plain + size / 2);
	order(first, second);
	use(kernel, second, ordered);
	OK(cuMemFreeAsync(ordered, second));
	use(kernel, common_stream, common_memory + number % 1024 * 1024);
	order(second, common_stream);
	OK(cuStreamWaitEvent(second, common_event, 0));
	replay(second, plain);
	if (number % 5 == 0)
		use_own_module(second, plain);
	/* A real context takes half a gigabyte. */
	else if (number % 5 == 1 && !on_real_driver())
		use_own_context();
	else if (number % 5 == 2)
		use_host_and_mapped_memory(second);
	else
		use(function, CU_STREAM_PER_THREAD, common_ordered);
	OK(cuStreamDestroy(first));
	OK(cuStreamDestroy(second));
	OK(cuMemFree(plain));
}
