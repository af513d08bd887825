#include "cuda/graphs/capture.h"
#include "cuda/graphs/executable.h"
#include "cuda/memory/history.h"
#include "cuda/rules/handles.h"
#include "cuda/rules/ordering.h"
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

bool accept_cuGraphLaunch(const struct gc_call *call, const struct cuGraphLaunch_args *args)
{
	const struct gc_executable *executable = gc_cached(GC_KIND_CUgraphExec, args->hGraph);
	struct gc_stream *stream = gc_ordinary_stream(call, args->hStream);
	struct gc_thread *thread = call->thread;

	if (gc_unlikely(!stream || !executable || !gc_executable_is_clean(executable) || !executable->use_id ||
			executable->uses_ordered_memory || executable->orders_unseen ||
			executable->last_stream != stream->object.entry.serial))
		return false;
	gc_history_describe(gc_history_next(thread), &executable->object, stream, gc_order_count(&stream->order));
	gc_history_commit(thread);
	return true;
}

/* A launch or upload also follows the executable's earlier ones, on whichever stream. */
static void follow_earlier_launches(struct gc_executable *executable, struct gc_stream *stream)
{
	uint64_t earlier = __atomic_exchange_n(&executable->last_stream, stream->object.entry.serial, __ATOMIC_RELAXED);

	if (earlier && earlier != stream->object.entry.serial)
		gc_order_wait_unseen(stream, false);
}

void hook_cuGraphUpload(struct gc_call *call, const struct cuGraphUpload_args *args)
{
	struct gc_stream *stream = gc_forward(call) ? gc_use_stream(call, args->hStream) : NULL;
	struct gc_executable *executable = gc_object_find(GC_KIND_CUgraphExec, args->hGraph);

	if (!stream || stream->capture)
		return;
	gc_order_enqueue(stream);
	if (executable)
		follow_earlier_launches(executable, stream);
}

void hook_cuGraphLaunch(struct gc_call *call, const struct cuGraphLaunch_args *args)
{
	struct gc_executable *executable = gc_use(call, GC_KIND_CUgraphExec, args->hGraph, "hGraphExec");
	struct gc_stream *stream = gc_use_stream(call, args->hStream);

	if (gc_was_accepted(call))
		gc_history_retract(call->thread);
	if (executable)
		gc_check_replay(call, executable);
	if (executable && stream && !stream->capture) {
		follow_earlier_launches(executable, stream);
		gc_check_replay_order(&call->check, stream, executable);
	}
	if (!gc_forward(call) || !stream || stream->capture)
		return;
	gc_order_enqueue(stream);
	if (executable && executable->uses_ordered_memory)
		gc_store(executable->last_replay, gc_order_stamp(stream));
	if (!executable || executable->orders_unseen) {
		gc_order_wait_unseen(stream, !executable || executable->waits_on_memory);
		gc_order_signal_unseen(stream);
	}
	gc_record_running(call, executable ? &executable->object : NULL, stream);
}
