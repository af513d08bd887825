/* Graphs keep their nodes' types and nesting. Parameters are validated and then dropped, so a replay does nothing. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "sim/sim.h"

struct executable {
	struct sim_object object;
	size_t count;
};

static void release_graph(struct sim_object *object)
{
	struct sim_graph *graph = (struct sim_graph *)object;

	for (size_t i = 0; i < graph->count; i++)
		sim_delete(&graph->nodes[i]->object);
	free(graph->nodes);
}

struct sim_graph *sim_new_graph(struct sim_object *parent)
{
	struct sim_graph *graph = sim_new(SIM_GRAPH, sizeof(*graph), NULL, parent);

	graph->object.release = release_graph;
	return graph;
}

struct sim_node *sim_new_node(struct sim_graph *graph, CUgraphNodeType type)
{
	struct sim_node *node = sim_new(SIM_NODE, sizeof(*node), NULL, NULL);

	if (!gc_reserve(&graph->nodes, graph->count, sizeof(void *)))
		abort();
	node->type = type;
	return graph->nodes[graph->count++] = node;
}

static struct sim_graph *clone_graph(const struct sim_graph *original, struct sim_object *parent)
{
	struct sim_graph *graph = sim_new_graph(parent);

	for (size_t i = 0; i < original->count; i++) {
		struct sim_node *node = sim_new_node(graph, original->nodes[i]->type);

		node->original = original->nodes[i];
		if (node->original->child)
			node->child = clone_graph(node->original->child, &node->object);
	}
	return graph;
}

CUresult sim_cuGraphCreate(CUgraph *handle, unsigned flags)
{
	*handle = (CUgraph)sim_new_graph(NULL);
	return CUDA_SUCCESS;
}

CUresult sim_cuGraphClone(CUgraph *handle, CUgraph original)
{
	if (!sim_get(SIM_GRAPH, original))
		return CUDA_ERROR_INVALID_VALUE;
	*handle = (CUgraph)clone_graph((struct sim_graph *)original, NULL);
	return CUDA_SUCCESS;
}

static CUresult destroy(enum sim_kind kind, const void *handle)
{
	struct sim_object *object = sim_get(kind, handle);

	if (!object || object->parent)
		return CUDA_ERROR_INVALID_VALUE;
	sim_delete(object);
	return CUDA_SUCCESS;
}

CUresult sim_cuGraphDestroy(CUgraph graph)
{
	return destroy(SIM_GRAPH, graph);
}

CUresult sim_cuGraphExecDestroy(CUgraphExec executable)
{
	return destroy(SIM_EXECUTABLE, executable);
}

CUresult sim_cuGraphDestroyNode(CUgraphNode node)
{
	SIM_FOREACH(struct sim_graph, graph, SIM_GRAPH) {
		for (size_t i = 0; i < graph->count; i++) {
			if ((CUgraphNode)graph->nodes[i] != node)
				continue;
			memmove(&graph->nodes[i], &graph->nodes[i + 1], (--graph->count - i) * sizeof(void *));
			return destroy(SIM_NODE, node);
		}
	}
	return CUDA_ERROR_INVALID_VALUE;
}

CUresult sim_cuGraphGetNodes(CUgraph handle, CUgraphNode *nodes, size_t *count)
{
	const struct sim_graph *graph = sim_get(SIM_GRAPH, handle);

	if (!graph)
		return CUDA_ERROR_INVALID_VALUE;
	*count = nodes ? gc_min(*count, graph->count) : graph->count;
	for (size_t i = 0; nodes && i < *count; i++)
		nodes[i] = (CUgraphNode)graph->nodes[i];
	return CUDA_SUCCESS;
}

CUresult sim_cuGraphNodeFindInClone(CUgraphNode *found, CUgraphNode original, CUgraph handle)
{
	const struct sim_graph *graph = sim_get(SIM_GRAPH, handle);

	for (size_t i = 0; graph && i < graph->count; i++) {
		*found = (CUgraphNode)graph->nodes[i];
		if ((CUgraphNode)graph->nodes[i]->original == original)
			return CUDA_SUCCESS;
	}
	return CUDA_ERROR_INVALID_VALUE;
}

CUresult sim_cuGraphNodeGetType(CUgraphNode handle, CUgraphNodeType *type)
{
	const struct sim_node *node = sim_get(SIM_NODE, handle);

	if (!node)
		return CUDA_ERROR_INVALID_VALUE;
	*type = node->type;
	return CUDA_SUCCESS;
}

CUresult sim_cuGraphChildGraphNodeGetGraph(CUgraphNode handle, CUgraph *graph)
{
	const struct sim_node *node = sim_get(SIM_NODE, handle);

	*graph = node ? (CUgraph)node->child : NULL;
	return *graph ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

void sim_embed_graph(struct sim_node *node, CUgraph child)
{
	node->child = clone_graph((struct sim_graph *)child, &node->object);
}

CUresult sim_cuGraphInstantiateWithFlags(CUgraphExec *handle, CUgraph graph_handle, unsigned long long flags)
{
	const struct sim_graph *graph = sim_get(SIM_GRAPH, graph_handle);

	if (!graph)
		return CUDA_ERROR_INVALID_VALUE;

	struct executable *executable = sim_new(SIM_EXECUTABLE, sizeof(*executable), NULL, NULL);
	executable->count = graph->count;
	*handle = (CUgraphExec)executable;
	return CUDA_SUCCESS;
}

CUresult sim_cuGraphInstantiate(CUgraphExec *handle, CUgraph graph, CUgraphNode *failed, char *log, size_t log_size)
{
	return sim_cuGraphInstantiateWithFlags(handle, graph, 0);
}

CUresult sim_cuGraphInstantiateWithParams(CUgraphExec *handle, CUgraph graph, CUDA_GRAPH_INSTANTIATE_PARAMS *parameters)
{
	return sim_cuGraphInstantiateWithFlags(handle, graph, parameters->flags);
}

CUresult sim_cuGraphExecUpdate_v2(CUgraphExec handle, CUgraph graph_handle, CUgraphExecUpdateResultInfo *info)
{
	const struct executable *executable = sim_get(SIM_EXECUTABLE, handle);
	const struct sim_graph *graph = sim_get(SIM_GRAPH, graph_handle);

	if (!executable || !graph || !info)
		return CUDA_ERROR_INVALID_VALUE;
	info->result = executable->count == graph->count ? CU_GRAPH_EXEC_UPDATE_SUCCESS :
							   CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
	return info->result ? CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE : CUDA_SUCCESS;
}

CUresult sim_cuGraphNodeSetEnabled(CUgraphExec executable, CUgraphNode node, unsigned enabled)
{
	return sim_get(SIM_EXECUTABLE, executable) && sim_get(SIM_NODE, node) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult sim_cuGraphLaunch(CUgraphExec executable, CUstream handle)
{
	struct sim_stream *stream;

	SIM_TRY(sim_stream(handle, &stream));
	return sim_get(SIM_EXECUTABLE, executable) ? sim_enqueue(stream, CU_GRAPH_NODE_TYPE_GRAPH) :
						     CUDA_ERROR_INVALID_VALUE;
}

CUresult sim_cuGraphUpload(CUgraphExec executable, CUstream stream)
{
	return sim_cuGraphLaunch(executable, stream);
}
