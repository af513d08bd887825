/*
 * What gpucheck adds to a call, beside what an empty CUPTI callback adds. Runs under the preload. The differences are
 * near the noise, so short batches through the wrappers and through the driver's own pointers take turns in random
 * order, and the result is the median of the paired differences.
 *
 * An argument chooses one workload. With WORKLOAD bare|checked CALLS it only makes the calls, for an instruction
 * counter.
 */
#include <cuda.h>
#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
	ROUNDS = 1001,
	BATCH = 200,
	POINTERS = 4,
	ARGUMENTS = 8,
	BLOCK_SIZE = 64 << 10,
	GRAPH_KERNELS = 10,
	CUPTI_DRIVER_DOMAIN = 1
};
/* AGAIN is the bare driver once more, to show what no difference looks like. */
enum variant { BARE, AGAIN, CHECKED, CUPTI, VARIANTS };

#define CALLS(each)                                                                                            \
	each(cuLaunchKernel) each(cuCtxGetDevice) each(cuEventRecord) each(cuEventCreate) each(cuEventDestroy) \
		each(cuMemcpyDtoDAsync) each(cuGraphLaunch) each(cuMemAllocAsync) each(cuMemFreeAsync)         \
			each(cuMemAlloc) each(cuMemFree)
#define NAME_OF(call) #call

struct driver {
#define MEMBER(call) __typeof__(&(call)) call;
	CALLS(MEMBER)
};

static const char ptx[] =
	".version 7.0\n.target sm_70\n.address_size 64\n"
	".visible .entry _Z4workPfS_S_S_iiii(.param .u64 a, .param .u64 b, .param .u64 c, .param .u64 d,\n"
	".param .u32 e, .param .u32 f, .param .u32 g, .param .u32 h) { ret; }";

static CUfunction function;
static CUstream stream;
static CUevent event;
static CUgraphExec graph;
static CUdeviceptr blocks[POINTERS];
static int (*enable_cupti)(unsigned enable, void *subscriber, int domain);
static void *subscriber;

static void must(CUresult result)
{
	if (result == CUDA_SUCCESS)
		return;
	fprintf(stderr, "bench: a call failed with %d\n", result);
	exit(EXIT_FAILURE);
}

static void launch(const struct driver *driver)
{
	CUdeviceptr values[ARGUMENTS] = { blocks[0], blocks[1], blocks[2], blocks[3] };
	void *arguments[ARGUMENTS];

	for (int i = 0; i < ARGUMENTS; i++)
		arguments[i] = &values[i];
	must(driver->cuLaunchKernel(function, 1, 1, 1, 32, 1, 1, 0, stream, arguments, NULL));
}

static void query(const struct driver *driver)
{
	CUdevice device;

	must(driver->cuCtxGetDevice(&device));
}

static void record_event(const struct driver *driver)
{
	must(driver->cuEventRecord(event, stream));
}

static void cycle_event(const struct driver *driver)
{
	CUevent created;

	must(driver->cuEventCreate(&created, CU_EVENT_DISABLE_TIMING));
	must(driver->cuEventDestroy(created));
}

static void copy(const struct driver *driver)
{
	must(driver->cuMemcpyDtoDAsync(blocks[0], blocks[1], 4, stream));
}

static void replay(const struct driver *driver)
{
	must(driver->cuGraphLaunch(graph, stream));
}

static void cycle_stream_ordered(const struct driver *driver)
{
	CUdeviceptr address;

	must(driver->cuMemAllocAsync(&address, BLOCK_SIZE, stream));
	must(driver->cuMemFreeAsync(address, stream));
}

static void cycle_memory(const struct driver *driver)
{
	CUdeviceptr address;

	must(driver->cuMemAlloc(&address, BLOCK_SIZE));
	must(driver->cuMemFree(address));
}

static const struct workload {
	const char *name;
	void (*run)(const struct driver *driver);
} workloads[] = {
	{ "launch", launch },
	{ "query", query },
	{ "event-record", record_event },
	{ "event-create-destroy", cycle_event },
	{ "async-copy", copy },
	{ "graph-launch", replay },
	{ "async-alloc-free", cycle_stream_ordered },
	{ "alloc-free", cycle_memory },
	{ 0 },
};

static struct driver find_driver(bool checked)
{
	__typeof__(&dlsym) look_up = checked ? (void *)dlsym : dlsym(dlopen("libc.so.6", RTLD_LAZY), "dlsym");
	void *library = dlopen("libcuda.so.1", RTLD_LAZY);

#define FOUND(call) .call = look_up(library, NAME_OF(call)),
	return (struct driver){ CALLS(FOUND) };
}

static void ignore_callback(void *user, int domain, unsigned id, const void *data)
{
}

static void find_cupti(void)
{
	void *cupti = getenv("CUPTI_LIBRARY") ? dlopen(getenv("CUPTI_LIBRARY"), RTLD_LAZY) : NULL;
	int (*subscribe)(void **, void *, void *) = cupti ? dlsym(cupti, "cuptiSubscribe") : NULL;

	if (subscribe && subscribe(&subscriber, ignore_callback, NULL) == 0)
		enable_cupti = dlsym(cupti, "cuptiEnableDomain");
}

static void set_up(void)
{
	CUcontext context;
	CUmodule module;

	must(cuInit(0));
	must(cuDevicePrimaryCtxRetain(&context, 0));
	must(cuCtxSetCurrent(context));
	must(cuModuleLoadData(&module, ptx));
	must(cuModuleGetFunction(&function, module, "_Z4workPfS_S_S_iiii"));
	must(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
	must(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
	for (int i = 0; i < POINTERS; i++)
		must(cuMemAlloc(&blocks[i], BLOCK_SIZE));

	struct driver driver = find_driver(true);
	CUgraph captured;
	must(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
	for (int i = 0; i < GRAPH_KERNELS; i++)
		launch(&driver);
	must(cuStreamEndCapture(stream, &captured));
	must(cuGraphInstantiate(&graph, captured, 0));
}

static double nanoseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static double time_batch(const struct workload *workload, const struct driver *driver, bool with_cupti)
{
	if (enable_cupti)
		enable_cupti(with_cupti, subscriber, CUPTI_DRIVER_DOMAIN);
	/* An empty queue, so that no call waits for the GPU. */
	must(cuCtxSynchronize());
	workload->run(driver);

	double start = nanoseconds();
	for (int i = 0; i < BATCH; i++)
		workload->run(driver);
	return (nanoseconds() - start) / BATCH;
}

static int compare(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void print_spread(double *samples)
{
	qsort(samples, ROUNDS, sizeof(*samples), compare);
	printf("  %8.1f (%7.1f to %7.1f)", samples[ROUNDS / 2], samples[ROUNDS / 4], samples[ROUNDS * 3 / 4]);
}

static void measure(const struct workload *workload)
{
	static double samples[VARIANTS][ROUNDS];
	const struct driver drivers[VARIANTS] = { find_driver(false), find_driver(false), find_driver(true),
						  find_driver(false) };
	int order[VARIANTS] = { BARE, AGAIN, CHECKED, CUPTI };
	int variants = enable_cupti ? VARIANTS : CUPTI;

	for (int round = 0; round < ROUNDS; round++) {
		for (int turn = 0; turn < variants; turn++) {
			int other = turn + (int)(random() % (variants - turn));
			int variant = order[other];

			order[other] = order[turn];
			order[turn] = variant;
			samples[variant][round] = time_batch(workload, &drivers[variant], variant == CUPTI);
		}
		for (int variant = AGAIN; variant < variants; variant++)
			samples[variant][round] -= samples[BARE][round];
	}
	printf("%-22s", workload->name);
	for (int variant = 0; variant < variants; variant++)
		print_spread(samples[variant]);
	puts(enable_cupti ? "" : "  needs a GPU and CUPTI");
}

int main(int argc, char **argv)
{
	set_up();
	if (argc != 4) {
		find_cupti();
		printf("%-22s  %29s  %29s  %29s  %29s\n", "ns: median (quartiles)", "bare driver",
		       "bare driver again adds", "gpucheck adds", "empty CUPTI callback adds");
	}
	for (const struct workload *workload = workloads; workload->name; workload++) {
		if (argc > 1 && strcmp(workload->name, argv[1]) != 0)
			continue;
		if (argc != 4) {
			measure(workload);
		} else {
			struct driver driver = find_driver(strcmp(argv[2], "checked") == 0);

			for (long left = strtol(argv[3], NULL, 10); left > 0; left--)
				workload->run(&driver);
		}
	}
	return 0;
}
