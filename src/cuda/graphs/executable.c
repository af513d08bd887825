#include "cuda/graphs/executable.h"

#include <stdlib.h>

#include "base/lock.h"

static void add_steps(struct gc_executable *executable, const struct gc_object *parent, CUgraphNode top_node)
{
	struct gc_object *child;

	TAILQ_FOREACH(child, &parent->children, among_siblings) {
		struct gc_work *work = child->entry.kind == GC_KIND_NODE ? ((struct gc_node *)child)->work : NULL;
		CUgraphNode top = top_node ? top_node : gc_handle_of(child);

		if (work && gc_reserve(&executable->steps, executable->count, sizeof(*executable->steps)))
			executable->steps[executable->count++] =
				(struct gc_step){ gc_handle_of(child), top, gc_work_share(work), false };
		add_steps(executable, child, top);
	}
}

static void find_outside_order(struct gc_executable *executable, CUgraph graph)
{
	size_t count = 0;
	GC_AUTOFREE CUgraphNode *nodes = gc_graph_nodes(graph, &count);

	for (size_t i = 0; i < count; i++) {
		CUgraphNodeType type = gc_node_type(nodes[i]);

		if (type == CU_GRAPH_NODE_TYPE_GRAPH)
			find_outside_order(executable, gc_graph_inside(nodes[i]));
		executable->waits_on_memory |=
			type == CU_GRAPH_NODE_TYPE_BATCH_MEM_OP || type == CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT;
		executable->orders_unseen |= executable->waits_on_memory || type == CU_GRAPH_NODE_TYPE_HOST ||
					     type == CU_GRAPH_NODE_TYPE_WAIT_EVENT ||
					     type == CU_GRAPH_NODE_TYPE_EVENT_RECORD ||
					     type == CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL;
	}
}

void gc_executable_created(struct gc_call *call, CUgraphExec handle, CUgraph graph_handle)
{
	const struct gc_object *graph = gc_object_find(GC_KIND_CUgraph, graph_handle);
	struct gc_executable draft = { .object = { .entry.kind = GC_KIND_CUgraphExec,
						   .created = gc_origin_of(call, true) } };

	find_outside_order(&draft, graph_handle);

	GC_LOCKED(GC_LOCK_STATE);
	if (graph)
		add_steps(&draft, graph, NULL);
	gc_object_add(handle, &draft.object);
}

void gc_executable_on_death(struct gc_object *object)
{
	struct gc_executable *executable = (struct gc_executable *)object;

	for (size_t i = 0; i < executable->count; i++)
		gc_work_drop(executable->steps[i].work);
	free(executable->steps);
	executable->steps = NULL;
	executable->count = 0;
}

/* One node is about to change, and which work was that node's is not known. */
static void drop_guesses(struct gc_executable *executable)
{
	for (size_t i = 0; executable->paired_by_guess && i < executable->count; i++) {
		gc_work_drop(executable->steps[i].work);
		executable->steps[i].work = NULL;
	}
	executable->paired_by_guess = false;
}

/*
 * Replaces the work of the steps under `top_node`, or of all for NULL, with that of a graph of the same shape. The
 * steps keep their nodes, by which the program goes on naming them. If the shapes seem to differ, they get no work.
 */
static void replace_work(CUgraphExec handle, CUgraphNode top_node, CUgraph graph_handle)
{
	struct gc_executable *executable = gc_object_find(GC_KIND_CUgraphExec, handle);
	const struct gc_object *graph = gc_object_find(GC_KIND_CUgraph, graph_handle);
	struct gc_executable update = { .count = 0 };
	size_t matching = 0;
	GC_LOCKED(GC_LOCK_STATE);

	if (!executable)
		return;
	if (graph)
		add_steps(&update, graph, NULL);
	for (size_t i = 0; i < executable->count; i++)
		matching += (!top_node || executable->steps[i].top_node == top_node) &&
			    !(executable->steps[i].disabled && !top_node);
	if (top_node)
		drop_guesses(executable);
	else
		executable->paired_by_guess = executable->count > 1;
	for (size_t i = 0, taken = 0; i < executable->count; i++) {
		struct gc_step *step = &executable->steps[i];

		if (top_node && step->top_node != top_node)
			continue;
		gc_work_drop(step->work);
		step->work = matching == update.count && taken < update.count ?
				     gc_work_share(update.steps[taken++].work) :
				     NULL;
	}
	executable->clean_at = executable->use_id = 0;
	gc_executable_on_death(&update.object);
}

void gc_executable_updated(CUgraphExec handle, CUgraph graph)
{
	replace_work(handle, NULL, graph);
}

void gc_executable_set_child(CUgraphExec handle, CUgraphNode node, CUgraph child)
{
	replace_work(handle, node, child);
}

/* Starts after the last one found, since programs update nodes in order. */
static struct gc_step *step_to_change(struct gc_executable *executable, CUgraphNode node)
{
	for (size_t tried = 0; executable && tried < executable->count; tried++) {
		struct gc_step *step = &executable->steps[executable->cursor++ % executable->count];

		if (step->node == node) {
			drop_guesses(executable);
			executable->clean_at = executable->use_id = 0;
			return step;
		}
	}
	return NULL;
}

void gc_executable_set_work(CUgraphExec handle, CUgraphNode node, struct gc_work *work)
{
	struct gc_executable *executable = gc_object_find(GC_KIND_CUgraphExec, handle);
	GC_LOCKED(GC_LOCK_STATE);
	struct gc_step *step = step_to_change(executable, node);

	gc_work_drop(step ? step->work : work);
	if (step)
		step->work = work;
}

void gc_executable_set_enabled(CUgraphExec handle, CUgraphNode node, bool enabled)
{
	struct gc_executable *executable = gc_object_find(GC_KIND_CUgraphExec, handle);
	GC_LOCKED(GC_LOCK_STATE);
	struct gc_step *step = step_to_change(executable, node);

	if (step)
		step->disabled = !enabled;
}
