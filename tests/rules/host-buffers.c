#include <dlfcn.h>
#include <string.h>
#include <sys/mman.h>

#include "harness/gpu.h"

#define RULE "host-buffer-race"

enum { SIZE = 1 << 20 };

static CUstream stream;
static CUdeviceptr data;
static char *pinned;

static void prepare(void)
{
	use_gpu(0);
	stream = new_stream(CU_STREAM_NON_BLOCKING);
	OK(cuMemsetD8(data = allocate(SIZE), 7, SIZE));
	OK(cuCtxSynchronize());
	OK(cuMemAllocHost((void **)&pinned, SIZE));
	memset(pinned, 0, SIZE);
}

static void upload(size_t offset, size_t size)
{
	OK(cuMemcpyHtoDAsync(data + offset, pinned + offset, size, stream));
}

static void refill(void)
{
	memset(pinned, pinned[0] + 1, SIZE);
}

static void has_no_contents(const struct outcome *outcome)
{
	CHECK(!strstr(json_object_to_json_string(outcome->reports), "secret"));
}

EXPECT_WARNING(changed_before_the_wait, RULE, "the CPU changed the source of a 1048576 B upload",
	       .related = "the upload was enqueued here", .verify = has_no_contents)
{
	prepare();
	upload(0, SIZE);
	memcpy(pinned, "secret", sizeof("secret"));
	OK(cuStreamSynchronize(stream));
}

EXPECT_SILENCE(changed_after_the_wait)
{
	prepare();
	for (int i = 0; i < 3; i++) {
		upload(0, SIZE);
		OK(cuStreamSynchronize(stream));
		refill();
	}
}

EXPECT_WARNING(refilled_for_the_next_upload, RULE, "pinned host allocation", .count = 2)
{
	prepare();
	for (volatile int i = 0; i < 3; i++) {
		refill();
		upload(0, SIZE);
	}
}

EXPECT_SILENCE(uploaded_again_unchanged)
{
	prepare();
	for (int i = 0; i < 100; i++)
		upload(i, 1000);
	OK(cuCtxSynchronize());
}

EXPECT_WARNING(any_byte_of_a_small_upload, RULE, "a 1001 B upload", .count = 1001)
{
	prepare();
	for (size_t i = 0; i < 1001; i++) {
		upload(0, 1001);
		pinned[i]++;
		OK(cuStreamSynchronize(stream));
	}
}

EXPECT_SILENCE(bytes_beside_the_upload)
{
	prepare();
	upload(1, 1001);
	pinned[0] = pinned[1002] = 1;
	OK(cuStreamSynchronize(stream));
}

static void double_buffer(bool waits_for_its_own)
{
	CUevent done[] = { new_event(), new_event() };

	for (size_t half = 0; half < 2; half++) {
		upload(half * SIZE / 2, SIZE / 2);
		OK(cuEventRecord(done[half], stream));
	}
	while (cuEventQuery(done[0]) == CUDA_ERROR_NOT_READY)
		continue;
	memset(pinned + (waits_for_its_own ? 0 : SIZE / 2), 1, SIZE / 2);
	OK(cuEventSynchronize(done[1]));
}

EXPECT_SILENCE(half_refilled_after_its_event)
{
	prepare();
	double_buffer(true);
}

EXPECT_WARNING(other_half_refilled, RULE, "524288 B into")
{
	prepare();
	double_buffer(false);
}

EXPECT_SILENCE(changed_by_a_later_download)
{
	prepare();
	upload(0, SIZE / 2);
	OK(cuMemcpyDtoHAsync(pinned, data + SIZE / 2, SIZE / 2, stream));
	OK(cuStreamSynchronize(stream));
}

EXPECT_WARNING(download_into_the_other_half, RULE, "the CPU changed")
{
	prepare();
	upload(0, SIZE / 2);
	OK(cuMemcpyDtoHAsync(pinned + SIZE / 2, data, SIZE / 2, stream));
	pinned[0]++;
	OK(cuStreamSynchronize(stream));
}

/* In these, the CPU does what the driver would do at some later time. */

EXPECT_SILENCE(changed_by_an_earlier_download)
{
	prepare();
	OK(cuMemcpyDtoHAsync(pinned, data, SIZE, stream));
	upload(0, SIZE);
	refill();
	OK(cuStreamSynchronize(stream));
}

static void do_nothing(void *unused)
{
}

static void change_near_host_function(bool before)
{
	prepare();
	if (before)
		OK(cuLaunchHostFunc(stream, do_nothing, NULL));
	upload(0, SIZE);
	if (!before)
		OK(cuLaunchHostFunc(stream, do_nothing, NULL));
	refill();
	OK(cuStreamSynchronize(stream));
}

EXPECT_SILENCE(changed_by_an_earlier_host_function)
{
	change_near_host_function(true);
}

EXPECT_SILENCE(changed_by_a_later_host_function)
{
	change_near_host_function(false);
}

EXPECT_WARNING(host_function_that_has_finished, RULE, "the CPU changed")
{
	change_near_host_function(true);
	upload(0, SIZE);
	refill();
	OK(cuStreamSynchronize(stream));
}

EXPECT_SILENCE(filled_while_the_stream_waits_for_a_value)
{
	prepare();
	OK(cuStreamWaitValue32(stream, data + SIZE / 2, 0, CU_STREAM_WAIT_VALUE_GEQ));
	upload(0, 1000);
	refill();
	OK(cuStreamSynchronize(stream));
}

EXPECT_SILENCE(told_by_a_kernels_flag)
{
	prepare();
	upload(0, 1000);
	OK(launch_on(stream, "untyped_fill", (CUdeviceptr)pinned + SIZE / 2));
	pinned[0]++;
	OK(cuStreamSynchronize(stream));
}

EXPECT_SILENCE(changed_by_a_later_graph)
{
	CUgraph graph;
	CUgraphExec executable;

	prepare();
	upload(0, SIZE / 2);
	OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
	OK(cuMemcpyDtoHAsync(pinned, data + SIZE / 2, SIZE / 2, stream));
	OK(cuStreamEndCapture(stream, &graph));
	OK(cuGraphInstantiate(&executable, graph, 0));
	OK(cuGraphLaunch(executable, stream));
	refill();
	OK(cuStreamSynchronize(stream));
}

EXPECT_SILENCE(upload_inside_a_library, .simulated_only = true)
{
	void *library = dlopen(built_file("tests/support/libnccl.so.2"), RTLD_NOW);
	int (*upload_inside)(CUdeviceptr, const void *, size_t) = dlsym(library, "upload_inside");

	prepare();
	OK(upload_inside(data, pinned, SIZE));
	refill();
	OK(cuCtxSynchronize());
}

EXPECT_SILENCE(freed_memory_is_not_read)
{
	prepare();
	upload(0, SIZE);
	OK(cuMemFreeHost(pinned));
	OK(cuMemAllocHost((void **)&pinned, SIZE));
	memset(pinned, 1, SIZE);
	upload(0, SIZE);
	OK(cuDevicePrimaryCtxReset(0));
}

static void upload_registered_memory(void)
{
	prepare();
	pinned = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	OK(cuMemHostRegister(pinned, SIZE, 0));
	upload(0, SIZE);
}

EXPECT_WARNING(registered_memory_changed, RULE, "registered host range")
{
	upload_registered_memory();
	refill();
	OK(cuStreamSynchronize(stream));
}

EXPECT_SILENCE(registered_memory_unmapped, .simulated_only = true)
{
	upload_registered_memory();
	CHECK(munmap(pinned, SIZE) == 0);
	OK(cuStreamSynchronize(stream));
}
