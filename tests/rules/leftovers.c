/* The notes about what is left at exit. */
#include <dlfcn.h>
#include <string.h>

#include "harness/gpu.h"

static CUdeviceptr device(size_t size)
{
	use_gpu(0);
	return allocate(size);
}

EXPECT_NOTE(leak, "leak", "3000 B in 3 allocations made here were never freed", .no_notes = true)
{
	for (int i = 0; i < 3; i++)
		OK(cuMemsetD8(device(1000), 0, 8));
}

EXPECT_SILENCE(slab_of_a_sub_allocator_is_no_leak, .no_notes = true)
{
	CUdeviceptr slab = device(1 << 20);

	use_on(NULL, slab);
	use_on(NULL, slab + 512);
}

EXPECT_NOTE(idle_context, "idle-context", "on GPU 0, where this process ran nothing", .no_notes = true)
{
	use_gpu(0);
	use_gpu(1);
	use_on(NULL, 0);
}

EXPECT_SILENCE(context_of_a_process_that_runs_nothing, .no_notes = true)
{
	use_gpu(0);
}

static void has_a_place(const struct outcome *outcome)
{
	CHECK(strcmp(text_at(outcome->finding, "/stack/0/function"), "allocate_on") == 0);
}

EXPECT_NOTE(stream_ordered_leak, "leak", "1000 B in 1 allocation made here", .verify = has_a_place)
{
	use_gpu(0);
	allocate_on(NULL, 1000);
}

EXPECT_SILENCE(cache_of_a_framework_is_no_leak, .no_notes = true)
{
	use_gpu(0);

	void *library = dlopen(built_file("tests/support/libc10_cuda.so"), RTLD_NOW | RTLD_LOCAL);
	CHECK(library);

	CUdeviceptr (*new_segment)(size_t size) = dlsym(library, "new_segment");
	CHECK(new_segment(1 << 20));
}
