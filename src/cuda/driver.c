#include "cuda/driver.h"

#include "cuda/newer-calls.h"
#include "launch/common-rules.h"

static void *exported[GC_API_COUNT];

static CUresult missing_entry(void)
{
	return gc_load(gc_driver.bound) ? CUDA_ERROR_NOT_SUPPORTED : CUDA_ERROR_NOT_INITIALIZED;
}

void *gc_driver_targets[GC_API_COUNT] = { [0 ... GC_API_COUNT - 1] = (void *)missing_entry };

struct gc_library gc_driver = {
	.soname = "libcuda.so.1",
	.entries = gc_driver_entries,
	.count = GC_API_COUNT,
	.targets = gc_driver_targets,
	.exported = exported,
	.prefix = "cu",
	.watch_unknown = gc_watch_newer_call,
};
GC_REGISTER_LIBRARY(gc_driver);

const char *gc_result_name(CUresult result)
{
	const char *name = NULL;

	GC_DRIVER(cuGetErrorName)(result, &name);
	return name ? name : "an unknown error";
}

enum gc_severity gc_history_ceiling(void)
{
	return gc_ceiling_for_records(gc_newer_call_was_used());
}
