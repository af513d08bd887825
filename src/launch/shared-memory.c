#include <inttypes.h>

#include "launch/launch.h"

GC_RULE(shared_memory_too_large) = {
	.id = "shared-memory-too-large",
	.severity = GC_ERROR,
	.summary = "a launch needs more shared memory than the kernel or the device allows",
	.explanation =
		"Static and dynamic shared memory count together. Beyond 48 KiB a kernel has to opt in, on each "
		"device and in each context, and no opt-in passes the device's maximum. A shared memory mode, on the "
		"launch or the function, takes the opt-in's place. A refused opt-in alone is "
		"a note, since autotuners find the limit that way. OpenCL calls it local memory: the kernel's own "
		"arrays and its local arguments.",
	.fix = "Use less shared memory, or choose the size from CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN.",
	.example = "kernel<<<1, 256, 65536>>>(data); // over 48 KiB\n"
		   "cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536); // fixed: first",
};

GC_COLD static void report(struct gc_check *check, const struct gc_launch *launch, gc_limit_explainer *explain)
{
	const struct gc_launch_terms *terms = launch->device->terms;
	uint64_t dynamic = launch->dynamic_shared;
	uint64_t fixed = launch->kernel->static_shared;
	uint64_t total = gc_saturating_add(fixed, dynamic);
	uint64_t limit = launch->device->max_shared;
	struct gc_finding *finding = gc_find(check, &gc_rule_shared_memory_too_large);

	if (!finding)
		return;
	gc_say(finding, "%s needs ", gc_kernel_of(finding));
	if (fixed)
		gc_say(finding, "%" PRIu64 " static + %" PRIu64 " dynamic = ", fixed, dynamic);
	gc_say(finding, "%" PRIu64 " B of %s", total, terms->shared_memory);
	if (dynamic > UINT32_MAX && terms->cuts_shared_size) {
		gc_say(finding, ", which does not fit 32 bits: the runtime cuts it to %" PRIu32 " B",
		       (uint32_t)dynamic);
		limit = gc_min(limit, UINT32_MAX);
		gc_advise(finding, "Look for an overflow or a negative count where the size is computed.");
	} else if (total > limit) {
		gc_say(finding, ", more than %s has (%" PRIu64 " B per %s)", terms->this_device, limit,
		       terms->block.name);
	} else {
		limit = fixed + launch->kernel->max_dynamic_shared;
		gc_say(finding, " but its limit is %" PRIu64 " B: ", limit);
		explain(finding, launch);
	}
	gc_datum(finding, "dynamic", dynamic);
	gc_datum(finding, "static", fixed);
	gc_datum(finding, "limit", limit);
	gc_submit(finding);
}

bool gc_check_shared_memory(struct gc_check *check, const struct gc_launch *launch, gc_limit_explainer *explain)
{
	bool fits = launch->dynamic_shared <= gc_peek(launch->kernel->max_dynamic_shared) &&
		    launch->dynamic_shared + launch->kernel->static_shared <= launch->device->max_shared;

	if (check && !fits)
		report(check, launch, explain);
	return fits;
}
