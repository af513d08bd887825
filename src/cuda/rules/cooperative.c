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

/* The function remembers one answer, packed with its question into a word that threads can share. */
static unsigned blocks_per_multiprocessor(const struct gc_check *check, const struct gc_cuda_launch *launch)
{
	const uint32_t *required = launch->facts->limits.required_block;
	uint64_t threads = required[0] ? required[0] * required[1] * required[2] : gc_volume(launch->shape.block);
	uint64_t question = launch->shape.dynamic_shared << 32 | threads << 16;
	uint64_t remembered = gc_load(launch->function->occupancy);
	int blocks = 0;

	if (check->pass == GC_PASS_CACHED && (remembered & ~UINT64_C(0xffff)) == question)
		return remembered & 0xffff;

	bool pushed = gc_context_visit(launch->context);
	GC_DRIVER(cuOccupancyMaxActiveBlocksPerMultiprocessor)
	(&blocks, gc_handle_of(&launch->function->object), (int)threads, launch->shape.dynamic_shared);
	gc_context_leave(pushed);
	gc_store(launch->function->occupancy, question | (uint16_t)blocks);
	return blocks;
}

bool gc_is_cooperative(const struct gc_cuda_launch *launch)
{
	const CUlaunchAttributeValue *attribute = gc_launch_attribute(launch, CU_LAUNCH_ATTRIBUTE_COOPERATIVE);

	return launch->cooperative || (attribute && attribute->cooperative);
}

void gc_check_cooperative(struct gc_check *check, const struct gc_cuda_launch *launch)
{
	const struct gc_context *context = launch->context;
	uint64_t blocks = gc_volume(launch->shape.grid);

	/* Occupancy means nothing for a launch that is wrong in another way. */
	if (!gc_is_cooperative(launch) || check->explained || check->suspect)
		return;

	uint64_t each = blocks_per_multiprocessor(check, launch);
	if (!each || blocks <= each * context->multiprocessors)
		return;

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
