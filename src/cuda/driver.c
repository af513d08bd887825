#include "cuda/driver.h"

#include "cuda/layer.h"
#include "cuda/newer-calls.h"
#include "launch/common-rules.h"

static void *exported[GC_API_COUNT];

static CUresult missing_entry(void)
{
	return gc_load(gc_driver.bound) ? CUDA_ERROR_NOT_SUPPORTED : CUDA_ERROR_NOT_INITIALIZED;
}

void *gc_driver_targets[GC_API_COUNT] = { [0 ... GC_API_COUNT - 1] = (void *)missing_entry };
/* The same before any layer has changed it. */
static void *own_targets[GC_API_COUNT] = { [0 ... GC_API_COUNT - 1] = (void *)missing_entry };

/* Racing threads store equal values. */
static void publish_targets(void)
{
	void *const *targets = gc_apply_layers ? gc_apply_layers(own_targets) : own_targets;

	for (size_t i = 0; i < GC_API_COUNT; i++)
		gc_store(gc_driver_targets[i], gc_load(targets[i]));
}

static void *substitute(const struct gc_entry *entry, void *answer)
{
	return answer == entry->wrapper && gc_front_of ? gc_front_of(entry) : answer;
}

struct gc_library gc_driver = {
	.soname = "libcuda.so.1",
	.entries = gc_driver_entries,
	.count = GC_API_COUNT,
	.targets = own_targets,
	.exported = exported,
	.on_bound = publish_targets,
	.substitute = substitute,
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
