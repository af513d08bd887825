#include "cuda/guard/guard.h"
#include "cuda/hooks/running.h"
#include "cuda/rules/handles.h"
#include "cuda/rules/lists.h"
#include "cuda/rules/nodes.h"
#include "cuda/state/lifetime.h"

void hook_cuGraphClone(struct gc_call *call, const struct cuGraphClone_args *args)
{
	if (gc_forward(call))
		gc_graph_copied(gc_created(call, GC_KIND_CUgraph, *args->phGraphClone), args->originalGraph);
}

static void instantiate(struct gc_call *call, const CUgraphExec *executable, CUgraph graph)
{
	if (gc_forward(call))
		gc_executable_created(call, *executable, graph);
	else
		gc_check_refused_graph(call, graph);
}

void hook_cuGraphInstantiate(struct gc_call *call, const struct cuGraphInstantiate_args *args)
{
	instantiate(call, args->phGraphExec, args->hGraph);
}

void hook_cuGraphInstantiateWithFlags(struct gc_call *call, const struct cuGraphInstantiateWithFlags_args *args)
{
	instantiate(call, args->phGraphExec, args->hGraph);
}

void hook_cuGraphInstantiateWithParams(struct gc_call *call, const struct cuGraphInstantiateWithParams_args *args)
{
	instantiate(call, args->phGraphExec, args->hGraph);
}

void hook_cuGraphExecUpdate(struct gc_call *call, const struct cuGraphExecUpdate_args *args)
{
	if (gc_forward(call))
		gc_executable_updated(args->hGraphExec, args->hGraph);
}

void hook_cuGraphNodeSetEnabled(struct gc_call *call, const struct cuGraphNodeSetEnabled_args *args)
{
	if (gc_forward(call))
		gc_executable_set_enabled(args->hGraphExec, args->hNode, args->isEnabled);
}

void hook_cuGraphUpload(struct gc_call *call, const struct cuGraphUpload_args *args)
{
	struct gc_stream *stream = gc_forward(call) ? gc_use_stream(call, args->hStream) : NULL;
	struct gc_executable *executable = gc_object_find(GC_KIND_CUgraphExec, args->hGraph);

	if (!stream || stream->capture)
		return;
	gc_order_stamp(stream->lane);
	if (executable)
		gc_follow_earlier_launches(executable, stream);
}

bool quick_cuGraphLaunch(const struct gc_call *call, const struct cuGraphLaunch_args *args,
			 struct gc_operation *operation)
{
	return gc_describe_replay_quickly(call, args->hGraph, args->hStream, operation);
}

/* Before the driver has it, since a host node can wake another thread before the call returns. */
static void order_unseen(const struct gc_executable *graph, struct gc_stream *stream)
{
	if (!graph || graph->waits_on_memory)
		gc_order_wait_unseen(stream->lane);
	gc_order_follow_all(stream->lane);
	gc_order_signal_unseen(stream->lane);
}

void hook_cuGraphLaunch(struct gc_call *call, const struct cuGraphLaunch_args *args)
{
	struct gc_operation operation = { .graph = gc_use(call, GC_KIND_CUgraphExec, args->hGraph, "hGraphExec") };
	struct gc_replay replay = { .operation = &operation };

	gc_operation_start(&operation, gc_use_stream(call, args->hStream), false);
	if (operation.graph) {
		gc_describe_replay(call, &replay);
		gc_check_replay(call, &replay);
	}
	if (operation.stamp && (!operation.graph || operation.graph->orders_unseen))
		order_unseen(operation.graph, operation.stream);
	if (gc_unlikely(gc_options.guard))
		gc_guard_before_replay(&operation);

	bool ran = gc_forward(call) && operation.stamp;
	if (operation.graph)
		gc_record_replay(call, &replay, ran);
	if (gc_unlikely(gc_options.guard) && ran)
		gc_guard_after_replay(&operation);
	if (ran)
		gc_after_running(call, &operation);
}
