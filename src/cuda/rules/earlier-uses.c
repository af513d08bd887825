#include "cuda/rules/earlier-uses.h"

#include "base/demangle.h"
#include "base/lock.h"
#include "cuda/graphs/executable.h"

static struct gc_earlier_use use_in_graph(const struct gc_dependency *dependency)
{
	const struct gc_watcher *graph = dependency->watch->watcher;
	const struct gc_access *access = &dependency->reference->access;
	struct gc_use use = { gc_peek(graph->last_run), gc_use_target(access->address, access->manner),
			      .stack = gc_peek(graph->last_run_stack) };

	if (dependency->work->function)
		use.kernel = dependency->work->function;
	else
		use.size = access->size;
	return (struct gc_earlier_use){ use, true, dependency->work->origin.stack };
}

GC_OUT_OF_LINE static bool find_in_graphs(const struct gc_watcher *own, gc_stamp now, const struct gc_block *block,
					  gc_use_filter *matters, const void *argument, struct gc_earlier_use *found)
{
	const struct gc_watch *watch;
	GC_LOCKED(GC_LOCK_WATCHES);

	LIST_FOREACH(watch, &block->watches, on_target) {
		const struct gc_dependency *dependency = TAILQ_FIRST(&watch->dependencies);

		if (!watch->has_run || watch->watcher == own ||
		    gc_order_precedes(gc_peek(watch->watcher->last_run), now))
			continue;
		for (size_t i = 0; dependency && i < GC_DEPENDENCIES_COMPARED;
		     i++, dependency = TAILQ_NEXT(dependency, link))
			if (*found = use_in_graph(dependency), matters(&found->use, argument))
				return true;
	}
	return false;
}

bool gc_find_unordered_use(const struct gc_operation *operation, const struct gc_block *block, bool with_graphs,
			   gc_use_filter *matters, const void *argument, struct gc_earlier_use *found)
{
	GC_FOREACH_USE(cell, block) {
		if (gc_likely(gc_order_precedes(gc_peek(cell->stamp), operation->stamp)))
			continue;
		*found = (struct gc_earlier_use){ .use = gc_use_get(cell) };
		if (matters(&found->use, argument))
			return true;
	}
	return gc_peek(block->has_more) && with_graphs && gc_peek(block->watches.lh_first) &&
	       find_in_graphs(operation->graph ? &operation->graph->watcher : NULL, operation->stamp, block, matters,
			      argument, found);
}

static const struct gc_block *block_ending_at(uint64_t address, gc_manner manner, const struct gc_block *block)
{
	return manner & GC_MAY_BE_END && address == gc_peek(block->range.start) ? gc_block_peek(address - 1) : NULL;
}

/* The block before would have been used by the same launch, though a later use may have taken that one's place. */
bool gc_may_have_been_end(const struct gc_use *use, const struct gc_block *block)
{
	const struct gc_block *before = block_ending_at(gc_use_address(use), gc_use_manner(use), block);

	if (before)
		GC_FOREACH_USE(cell, before)
			if (gc_peek(cell->stamp) &&
			    (gc_lane_number(gc_peek(cell->stamp)) != gc_lane_number(use->stamp) ||
			     gc_peek(cell->stamp) >= use->stamp))
				return true;
	return false;
}

bool gc_may_be_end(const struct gc_operation *operation, const struct gc_access *access)
{
	const struct gc_block *before = block_ending_at(access->address, access->manner, access->block);

	for (const struct gc_access *other = operation->accesses; before && other < access; other++)
		if (other->block == before)
			return true;
	return false;
}

char *gc_kernel_of_use(const struct gc_use *use)
{
	GC_AUTOFREE char *name = NULL;

	if (gc_use_manner(use) & GC_IS_RANGE)
		return NULL;
	gc_lock(GC_LOCK_STATE);
	name = gc_strdup(use->kernel->name ? use->kernel->name : "a kernel");
	gc_unlock(GC_LOCK_STATE);
	return gc_readable_name(name);
}

void gc_relate_use(struct gc_finding *finding, const struct gc_earlier_use *earlier, const char *what)
{
	gc_relate(finding, earlier->use.stack, "%s was enqueued here", what);
	gc_relate(finding, earlier->recorded, "its node was recorded here");
}
