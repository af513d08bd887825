#include "cuda/graphs/executable.h"

#include <stdlib.h>

#include "base/lock.h"
#include "report/coverage.h"

static void add_steps(struct gc_executable *executable, const struct gc_object *parent, CUgraphNode top_node)
{
	struct gc_object *child;

	TAILQ_FOREACH(child, &parent->children, among_siblings) {
		struct gc_work *work = child->entry.kind == GC_KIND_NODE ? ((struct gc_node *)child)->work : NULL;
		CUgraphNode top = top_node ? top_node : gc_handle_of(child);

		if (work && gc_reserve(&executable->steps, executable->count, sizeof(*executable->steps)))
			executable->steps[executable->count++] =
				(struct gc_step){ gc_handle_of(child), top, .work = gc_work_share(work) };
		add_steps(executable, child, top);
	}
}

/* Such a node may wait for anything. */
static bool is_unknown(CUgraphNodeType type)
{
	return type > GC_NODE_COPY_BATCH && type != GC_NODE_FABRIC_COPY_BATCH;
}

static void find_outside_order(struct gc_executable *executable, CUgraph graph)
{
	size_t count = 0;
	GC_AUTOFREE CUgraphNode *nodes = gc_graph_nodes(graph, &count);

	for (size_t i = 0; i < count; i++) {
		CUgraphNodeType type = gc_node_type(nodes[i]);

		if (type == CU_GRAPH_NODE_TYPE_GRAPH)
			find_outside_order(executable, gc_graph_inside(nodes[i]));
		executable->waits_on_memory |= type == CU_GRAPH_NODE_TYPE_BATCH_MEM_OP ||
					       type == CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT || is_unknown(type);
		executable->orders_unseen |= executable->waits_on_memory || type == CU_GRAPH_NODE_TYPE_HOST ||
					     type == CU_GRAPH_NODE_TYPE_WAIT_EVENT ||
					     type == CU_GRAPH_NODE_TYPE_EVENT_RECORD ||
					     type == CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL;
	}
}

/* Takes over the share of `work`, which may be NULL. */
static void set_step(struct gc_executable *executable, struct gc_step *step, struct gc_work *work, bool disabled)
{
	/* The new before the old, so that the watches which both need stay as they are. */
	struct gc_dependency *dependencies = work && !disabled ? gc_dependencies_new(&executable->watcher, work) : NULL;

	gc_dependencies_free(step->dependencies);
	gc_work_drop(step->work);
	step->work = work;
	step->dependencies = dependencies;
	step->disabled = disabled;
}

static void add_key(struct gc_executable *executable, CUgraphNode node, struct gc_step *step)
{
	if (gc_reserve(&executable->keys, executable->key_count, sizeof(*executable->keys)))
		executable->keys[executable->key_count++] = (struct gc_step_key){ node, step };
}

static void start(struct gc_executable *executable)
{
	for (struct gc_step *step = executable->steps; step < executable->steps + executable->count; step++) {
		step->dependencies = gc_dependencies_new(&executable->watcher, step->work);
		add_key(executable, step->node, step);
		if (step->top_node != step->node && (step == executable->steps || step[-1].top_node != step->top_node))
			add_key(executable, step->top_node, step);
	}
	if (executable->key_count)
		qsort(executable->keys, executable->key_count, sizeof(*executable->keys), gc_compare_nodes);
}

void gc_executable_created(struct gc_call *call, CUgraphExec handle, CUgraph graph_handle)
{
	struct gc_object *graph = gc_object_find(GC_KIND_CUgraph, graph_handle);
	struct gc_executable draft = {
		.object = { .entry.kind = GC_KIND_CUgraphExec, .created = gc_origin_of(call, true) },
		.build_order = gc_graph_sort_for_pairing(graph),
	};

	find_outside_order(&draft, graph_handle);

	GC_LOCKED(GC_LOCK_STATE);
	struct gc_executable *executable = gc_object_add(handle, &draft.object);
	if (!executable || !graph)
		return;
	add_steps(executable, graph, NULL);
	start(executable);
}

void gc_executable_on_death(struct gc_object *object)
{
	struct gc_executable *executable = (struct gc_executable *)object;

	for (size_t i = 0; i < executable->count; i++)
		set_step(executable, &executable->steps[i], NULL, false);
	free(executable->steps);
	free(executable->keys);
	executable->steps = NULL;
	executable->keys = NULL;
	executable->count = executable->key_count = 0;
}

void gc_executable_alert_all(struct gc_executable *executable)
{
	GC_LOCKED(GC_LOCK_STATE);
	GC_LOCKED(GC_LOCK_WATCHES);

	for (const struct gc_step *step = executable->steps; step < executable->steps + executable->count; step++)
		for (size_t i = 0; step->dependencies && i <= step->work->count; i++)
			if (step->dependencies[i].watch)
				gc_watch_alert(step->dependencies[i].watch);
}

/* One node differs from the rest, or is about to, and which work is that node's is not known. */
static void drop_guesses(struct gc_executable *executable)
{
	if (!executable->paired_by_guess)
		return;
	gc_blind_spot(
		"the replays of a graph are not checked once it has both a node changed or disabled, and an update "
		"from a graph that has several last nodes and was built in another order");
	for (size_t i = 0; i < executable->count; i++)
		set_step(executable, &executable->steps[i], NULL, executable->steps[i].disabled);
	executable->paired_by_guess = false;
}

static struct gc_step *step_to_change(struct gc_executable *executable, CUgraphNode node)
{
	const struct gc_step_key *key = executable && executable->key_count ?
						bsearch(&(struct gc_step_key){ .node = node }, executable->keys,
							executable->key_count, sizeof(*key), gc_compare_nodes) :
						NULL;

	if (key)
		drop_guesses(executable);
	return key ? key->step : NULL;
}

/*
 * Gives `count` steps the work of a graph of the same shape. The steps keep their nodes, by which the program goes on
 * naming them. If the shapes seem to differ, they get no work.
 */
static void replace_work(struct gc_executable *executable, struct gc_step *steps, size_t count,
			 const struct gc_object *graph)
{
	struct gc_executable update = { .count = 0 };

	if (graph)
		add_steps(&update, graph, NULL);
	for (size_t i = 0; i < count; i++)
		set_step(executable, &steps[i], update.count == count ? gc_work_share(update.steps[i].work) : NULL,
			 steps[i].disabled);
	gc_executable_on_death(&update.object);
}

void gc_executable_updated(CUgraphExec handle, CUgraph graph_handle)
{
	struct gc_executable *executable = gc_object_find(GC_KIND_CUgraphExec, handle);
	struct gc_object *graph = gc_object_find(GC_KIND_CUgraph, graph_handle);
	gc_build_order order = gc_graph_sort_for_pairing(graph);
	GC_LOCKED(GC_LOCK_STATE);

	if (!executable)
		return;
	replace_work(executable, executable->steps, executable->count, graph);
	executable->paired_by_guess =
		executable->count > 1 && (order != executable->build_order || order == GC_UNKNOWN_BUILD_ORDER);
	for (size_t i = 0; i < executable->count; i++)
		if (executable->steps[i].disabled)
			drop_guesses(executable);
}

void gc_executable_set_child(CUgraphExec handle, CUgraphNode node, CUgraph child_handle)
{
	struct gc_executable *executable = gc_object_find(GC_KIND_CUgraphExec, handle);
	struct gc_object *child = gc_object_find(GC_KIND_CUgraph, child_handle);

	gc_graph_sort_for_pairing(child);

	GC_LOCKED(GC_LOCK_STATE);
	struct gc_step *first = step_to_change(executable, node);
	size_t count = 0;

	while (first && first + count < executable->steps + executable->count && first[count].top_node == node)
		count++;
	if (first)
		replace_work(executable, first, count, child);
}

void gc_executable_set_work(CUgraphExec handle, CUgraphNode node, struct gc_work *work)
{
	struct gc_executable *executable = gc_object_find(GC_KIND_CUgraphExec, handle);
	GC_LOCKED(GC_LOCK_STATE);
	struct gc_step *step = step_to_change(executable, node);

	if (step)
		set_step(executable, step, work, step->disabled);
	else
		gc_work_drop(work);
}

void gc_executable_set_enabled(CUgraphExec handle, CUgraphNode node, bool enabled)
{
	struct gc_executable *executable = gc_object_find(GC_KIND_CUgraphExec, handle);
	GC_LOCKED(GC_LOCK_STATE);
	struct gc_step *step = step_to_change(executable, node);

	if (step)
		set_step(executable, step, gc_work_share(step->work), !enabled);
}
