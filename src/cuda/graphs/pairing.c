#include "cuda/graphs/pairing.h"

#include <stdlib.h>

#include "base/lock.h"

struct vertex {
	CUgraphNode node; /* first, so that a handle's address serves as a key */
	size_t position;  /* among the graph's nodes, in the order in which they were added */
	size_t first_edge;
	size_t edge_count;
	bool has_dependents;
	bool is_queued;
};

struct walk {
	size_t count;
	struct vertex *vertices; /* sorted by node */
	CUgraphNode *edges;	 /* each vertex's dependencies in turn */
	size_t edge_count;
	struct vertex **queue;
	size_t queued;
};

/* With room for `*count` of them, or with NULL to count them. */
static bool ask_dependencies(CUgraphNode node, CUgraphNode *dependencies, size_t *count)
{
#if CUDA_VERSION >= 12030
	/* The older call refuses edges that have data, which older drivers do not make. */
	GC_AUTOFREE CUgraphEdgeData *data = dependencies ? gc_zalloc(*count * sizeof(*data)) : NULL;
	CUresult result = GC_DRIVER(cuGraphNodeGetDependencies_v2)(node, dependencies, data, count);

	if (result != CUDA_ERROR_NOT_SUPPORTED)
		return result == CUDA_SUCCESS;
#endif
	return GC_DRIVER(cuGraphNodeGetDependencies)(node, dependencies, count) == CUDA_SUCCESS;
}

static struct vertex *vertex_of(const struct walk *walk, CUgraphNode node)
{
	return bsearch(&node, walk->vertices, walk->count, sizeof(*walk->vertices), gc_compare_nodes);
}

static bool read_edges(struct walk *walk, struct vertex *vertex)
{
	vertex->first_edge = walk->edge_count;
	if (!ask_dependencies(vertex->node, NULL, &vertex->edge_count))
		return false;
	for (size_t i = 0; i < vertex->edge_count; i++)
		if (!gc_reserve(&walk->edges, walk->edge_count++, sizeof(void *)))
			return false;
	if (vertex->edge_count &&
	    !ask_dependencies(vertex->node, walk->edges + vertex->first_edge, &vertex->edge_count))
		return false;
	for (size_t i = vertex->first_edge; i < walk->edge_count; i++) {
		struct vertex *dependency = vertex_of(walk, walk->edges[i]);

		if (!dependency)
			return false;
		dependency->has_dependents = true;
	}
	return true;
}

static bool read_graph(struct walk *walk, const CUgraphNode *nodes)
{
	walk->vertices = gc_zalloc(walk->count * sizeof(*walk->vertices));
	walk->queue = gc_zalloc(walk->count * sizeof(void *));
	if (!walk->vertices || !walk->queue)
		return false;
	for (size_t i = 0; i < walk->count; i++)
		walk->vertices[i] = (struct vertex){ .node = nodes[i], .position = i };
	qsort(walk->vertices, walk->count, sizeof(*walk->vertices), gc_compare_nodes);
	for (size_t i = 0; i < walk->count; i++)
		if (!read_edges(walk, &walk->vertices[i]))
			return false;
	return true;
}

static void enqueue(struct walk *walk, struct vertex *vertex)
{
	if (!vertex->is_queued)
		walk->queue[walk->queued++] = vertex;
	vertex->is_queued = true;
}

static gc_build_order walk_back(struct walk *walk, const CUgraphNode *nodes)
{
	gc_build_order order = 0;

	for (size_t i = 0; i < walk->count; i++)
		if (!vertex_of(walk, nodes[i])->has_dependents)
			enqueue(walk, vertex_of(walk, nodes[i]));

	bool has_one_end = walk->queued == 1;
	for (size_t i = 0; i < walk->queued; i++) {
		const struct vertex *vertex = walk->queue[i];

		order = gc_hash_word(order, vertex->position + 1);
		for (size_t edge = 0; edge < vertex->edge_count; edge++)
			enqueue(walk, vertex_of(walk, walk->edges[vertex->first_edge + edge]));
	}
	return has_one_end ? 0 : order;
}

/* The walk goes backwards, so each node that it meets goes in front. */
static void sort_records(struct gc_object *graph, const struct walk *walk)
{
	GC_LOCKED(GC_LOCK_STATE);

	for (size_t i = 0; i < walk->queued; i++) {
		struct gc_object *node = gc_cached(GC_KIND_NODE, walk->queue[i]->node);

		if (!node || node->parent != graph)
			continue;
		TAILQ_REMOVE(&graph->children, node, among_siblings);
		TAILQ_INSERT_HEAD(&graph->children, node, among_siblings);
	}
}

static gc_build_order sort_nodes(struct gc_object *graph)
{
	struct walk walk = { .count = 0 };
	GC_AUTOFREE CUgraphNode *nodes = gc_graph_nodes(gc_handle_of(graph), &walk.count);
	gc_build_order order =
		walk.count && read_graph(&walk, nodes) ? walk_back(&walk, nodes) : GC_UNKNOWN_BUILD_ORDER;

	sort_records(graph, &walk);
	free(walk.vertices);
	free(walk.edges);
	free(walk.queue);
	return order;
}

static gc_build_order combine(gc_build_order outer, gc_build_order inner)
{
	if (outer == GC_UNKNOWN_BUILD_ORDER || inner == GC_UNKNOWN_BUILD_ORDER)
		return GC_UNKNOWN_BUILD_ORDER;
	return inner ? gc_hash_word(outer, inner) : outer;
}

gc_build_order gc_graph_sort_for_pairing(struct gc_object *graph)
{
	struct gc_object *node;
	struct gc_object *inside;

	if (!graph || TAILQ_EMPTY(&graph->children))
		return 0;

	gc_build_order order = sort_nodes(graph);
	TAILQ_FOREACH(node, &graph->children, among_siblings)
		TAILQ_FOREACH(inside, &node->children, among_siblings)
			order = combine(order, gc_graph_sort_for_pairing(inside));
	return order;
}
