#include "cuda/driver.h"

#include "launch/common-rules.h"
#include "report/coverage.h"

static void *exported[GC_API_COUNT];
static atomic_bool history_has_gap;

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
};
GC_REGISTER_LIBRARY(gc_driver);

const char *gc_result_name(CUresult result)
{
	const char *name = NULL;

	GC_DRIVER(cuGetErrorName)(result, &name);
	return name ? name : "an unknown error";
}

void gc_history_has_gap(const char *name)
{
	history_has_gap = true;
	gc_blind_spot(
		"the driver has a newer %s than this build knows, so findings that rest on a handle's history are "
		"notes; build gpucheck with newer CUDA headers",
		name);
}

enum gc_severity gc_history_ceiling(void)
{
	return gc_ceiling_for_records(history_has_gap);
}
