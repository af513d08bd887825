#include <inttypes.h>

#include "cuda/rules/launch-rules.h"

GC_RULE(cooperative_grid_too_large) = {
	.id = "cooperative-grid-too-large",
	.severity = GC_ERROR,
	.summary = "a cooperative launch has more blocks than can run at once",
	.explanation =
		"All blocks of a cooperative launch are resident together, so the grid is limited by the kernel's "
		"occupancy times the multiprocessors of the context. A green context has only its own.",
	.fix = "Size the grid from cuOccupancyMaxActiveBlocksPerMultiprocessor, and loop over the rest inside the "
	       "kernel.",
	.example = "blocks = (n + 1023) / 1024;               // grows with the input\n"
		   "blocks = blocks_per_sm * multiprocessors; // fixed",
};

GC_COLD static void report(struct gc_check *check, const struct gc_context *context, uint64_t blocks, uint64_t each)
{
	struct gc_finding *finding = gc_find(check, &gc_rule_cooperative_grid_too_large);

	if (!finding)
		return;
	gc_say(finding,
	       "%s does not run: it has %" PRIu64 " cooperative blocks but only %" PRIu64 " fit at once (%" PRIu64
	       " on each of the %s's %u SMs)",
	       gc_kernel_of(finding), blocks, each * context->multiprocessors, each,
	       context->green ? "green context" : "GPU", context->multiprocessors);
	gc_datum(finding, "blocks", blocks);
	gc_datum(finding, "limit", each * context->multiprocessors);
	if (context->green)
		gc_relate(finding, context->object.created.stack, "the green context was created here");
	gc_submit(finding);
}

bool gc_check_cooperative(struct gc_check *check, const struct gc_cuda_launch *launch)
{
	uint64_t each = gc_is_cooperative(launch) ? launch->resident_blocks : 0;
	bool fits = !each || gc_volume(launch->shape.grid) <= each * launch->context->multiprocessors;

	/* The occupancy that was asked for does not allow for a mode that only the launch has. */
	if (check && !gc_is_refused(check) && gc_launch_setting(launch, GC_ATTRIBUTE_SHARED_MODE) >= GC_MODE_OVERSIZED)
		return true;
	/* Occupancy means nothing for a launch that is wrong in another way. */
	if (check && !fits && !check->explained && !check->suspect)
		report(check, launch->context, gc_volume(launch->shape.grid), each);
	return fits;
}
