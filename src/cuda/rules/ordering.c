#include "cuda/memory/index.h"
#include "cuda/rules/earlier-uses.h"
#include "cuda/rules/memory-rules.h"
#include "cuda/rules/phrases.h"

GC_RULE(unordered_stream_access) = {
	.id = "unordered-stream-access",
	.severity = GC_WARNING,
	.summary = "memory is used or freed on a stream that is not ordered after its allocation or its last use",
	.explanation =
		"Stream-ordered memory exists from its allocation to its free only in the order of streams, which "
		"events, host waits and the legacy stream extend. Pinned memory is also reported when it is freed "
		"under another context's copy, for which the driver does not wait. Where order may come from "
		"something unseen, nothing is reported.",
	.fix = "Record an event after the earlier operation and make the later one's stream wait for it.",
	.example = "kernel<<<1, 256, 0, a>>>(data); cudaFreeAsync(data, b); // b does not follow a\n"
		   "kernel<<<1, 256, 0, a>>>(data); cudaFreeAsync(data, a); // fixed",
};

GC_COLD static void report_early_use(struct gc_check *check, const struct gc_operation *operation,
				     const struct gc_access *access)
{
	struct gc_finding *finding =
		gc_may_be_end(operation, access) ?
			NULL :
			gc_find_at_most(check, &gc_rule_unordered_stream_access, gc_history_ceiling());

	if (!finding)
		return;
	if (operation->graph) {
		gc_say(finding, "a pointer in the graph");
	} else {
		if (operation->kernel)
			gc_say(finding, "%s: ", gc_kernel_of(finding));
		gc_say_access(finding, operation, access);
	}
	gc_say(finding, " is in ");
	gc_say_block(finding, access->block);
	gc_say(finding, " but is used on ");
	gc_say_stream(finding, operation->stream);
	gc_say(finding, " that is not ordered after the allocation");
	gc_submit(finding);
}

bool gc_check_allocation_order(struct gc_check *check, const struct gc_operation *operation,
			       const struct gc_access *access)
{
	const struct gc_block *block = access->block;
	bool passes = gc_likely(!gc_peek(block->has_more)) || !(access->manner & (GC_IS_POINTER | GC_AT_START)) ||
		      gc_order_precedes(block->ready, operation->stamp);

	if (check && !passes)
		report_early_use(check, operation, access);
	return passes;
}

static bool is_real_use(const struct gc_use *use, const void *block)
{
	return gc_use_manner(use) & GC_IS_POINTER && !gc_may_have_been_end(use, block);
}

/* Freeing pinned memory waits for its own context only. */
static bool is_other_contexts_copy(const struct gc_use *use, const void *block)
{
	const struct gc_context *own = ((const struct gc_block *)block)->context;

	return gc_use_manner(use) & GC_IS_RANGE && own && gc_lane_of(use->stamp)->context != &own->order;
}

static bool find_use_under_free(const struct gc_operation *operation, const struct gc_block *allocation,
				struct gc_earlier_use *found)
{
	if (gc_is_host_memory(allocation))
		return gc_find_unordered_use(operation, allocation, false, is_other_contexts_copy, allocation, found);
	if (allocation->kind != GC_MEMORY_STREAM_ORDERED)
		return false;
	if (gc_find_unordered_use(operation, allocation, true, is_real_use, allocation, found))
		return true;
	if (gc_peek(allocation->state) != GC_BLOCK_DIVIDED)
		return false;

	GC_LOCKED(gc_index_lock(gc_index_for_parts(allocation)));
	GC_FOREACH_BLOCK(part, &gc_parts, allocation->whole)
		if (gc_find_unordered_use(operation, part, true, is_real_use, part, found))
			return true;
	return false;
}

static bool is_used_on_own_stream(const struct gc_operation *operation)
{
	GC_FOREACH_USE(cell, operation->accesses->block)
		if (operation->stamp && gc_lane_number(gc_peek(cell->stamp)) == operation->lane_number)
			return true;
	return false;
}

/* `earlier` is NULL if it is only the allocation that the free does not follow. */
GC_COLD static void report_early_free(struct gc_check *check, const struct gc_operation *operation,
				      const struct gc_earlier_use *earlier)
{
	struct gc_finding *finding = gc_find_at_most(check, &gc_rule_unordered_stream_access, gc_history_ceiling());

	if (!finding)
		return;

	GC_AUTOFREE char *kernel = earlier ? gc_kernel_of_use(&earlier->use) : NULL;
	gc_say_block(finding, operation->accesses->block);
	if (operation->stream) {
		gc_say(finding, " is freed on ");
		gc_say_stream(finding, operation->stream);
		gc_say(finding, " that is not ordered after ");
	} else {
		gc_say(finding, " is released by %s, which does not wait for ", check->api);
		gc_advise(finding, "Synchronize the stream that uses the memory first.");
	}
	if (earlier) {
		gc_say(finding, "%s, by %s",
		       is_used_on_own_stream(operation) ? "a use on another stream" : "its last use",
		       earlier->by_graph ? "a graph" :
		       kernel		 ? kernel :
					   "a copy or fill");
		gc_relate_use(finding, earlier, "that use");
	} else {
		gc_say(finding, "its allocation");
	}
	gc_submit(finding);
}

void gc_check_free_order(struct gc_check *check, const struct gc_operation *operation)
{
	const struct gc_block *block = operation->accesses->block;
	struct gc_earlier_use earlier;

	if (operation->stamp && gc_likely(gc_block_is_owned(block, gc_lane_number(operation->stamp))) &&
	    gc_peek(block->state) == GC_BLOCK_LIVE)
		return;
	if (find_use_under_free(operation, block, &earlier))
		report_early_free(check, operation, &earlier);
	/* A synchronous free does wait for the allocation itself. */
	else if (operation->stamp && !gc_order_precedes(block->ready, operation->stamp))
		report_early_free(check, operation, NULL);
}
