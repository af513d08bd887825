#include "cuda/graphs/dependency.h"

#include <stdlib.h>

#include "base/lock.h"
#include "cuda/state/uploads.h"

/* For what has no record that could raise an alert. Replays keep such watches alerted. */
static struct gc_watch_list unrecorded;

static struct gc_watch_list *target_of(const struct gc_dependency *dependency)
{
	struct gc_block *block = dependency->kind == GC_ON_MEMORY ? gc_block_depended_on(dependency) : NULL;

	if (dependency->kind == GC_ON_FUNCTION)
		return &dependency->work->function->watches;
	return block ? &block->watches : &unrecorded;
}

static void attach(struct gc_dependency *dependency, struct gc_watcher *graph)
{
	struct gc_block *block = dependency->kind == GC_ON_MEMORY ? gc_block_depended_on(dependency) : NULL;
	bool writes = block && dependency->reference->access.manner & GC_WRITES;
	bool may_write_host_memory =
		block && gc_is_host_memory(block) && dependency->reference->access.manner & (GC_WRITES | GC_MAY_WRITE);
	GC_LOCKED(GC_LOCK_WATCHES);
	struct gc_watch *watch = dependency->watch = gc_watch_get(graph, target_of(dependency));

	if (!watch)
		return;
	gc_watch_alert(watch);
	if (writes)
		TAILQ_INSERT_HEAD(&watch->dependencies, dependency, link);
	else
		TAILQ_INSERT_TAIL(&watch->dependencies, dependency, link);
	if (block)
		gc_store(block->has_more, true);
	if (writes || may_write_host_memory)
		gc_store(block->graph_writes, true);
	if (may_write_host_memory)
		gc_uploads_forget(block->whole);
}

static void leave_watch(struct gc_dependency *dependency)
{
	struct gc_watch *watch = dependency->watch;
	GC_LOCKED(GC_LOCK_WATCHES);

	if (!watch)
		return;
	TAILQ_REMOVE(&watch->dependencies, dependency, link);
	if (TAILQ_EMPTY(&watch->dependencies))
		gc_watch_end(watch);
}

static void detach(struct gc_dependency *dependency)
{
	leave_watch(dependency);
	gc_work_unpin(dependency->successor);
}

struct gc_dependency *gc_dependencies_new(struct gc_watcher *graph, struct gc_work *work)
{
	struct gc_dependency *all = gc_zalloc((1 + work->count) * sizeof(*all));

	if (!all)
		return NULL;
	all[0] = (struct gc_dependency){ .work = work, .kind = work->function ? GC_ON_FUNCTION : GC_ON_FRAME };
	if (work->function || work->frame_use.address)
		attach(&all[0], graph);
	for (size_t i = 0; i < work->count; i++) {
		all[1 + i] =
			(struct gc_dependency){ .work = work, .kind = GC_ON_MEMORY, .reference = &work->references[i] };
		attach(&all[1 + i], graph);
	}
	return all;
}

void gc_dependencies_free(struct gc_dependency *all)
{
	for (size_t i = 0; all && i <= all->work->count; i++)
		detach(&all[i]);
	free(all);
}

void gc_dependency_move(struct gc_dependency *dependency, struct gc_watcher *graph, struct gc_block *successor)
{
	detach(dependency);
	dependency->successor = successor;
	attach(dependency, graph);
}
