/* An executable graph: a flat copy of its graph's tree, as of its instantiation and later updates. */
#pragma once

#include "cuda/graphs/graph.h"

struct gc_step {
	CUgraphNode node;
	CUgraphNode top_node; /* the outermost one that holds it, or the same */
	struct gc_work *work;
	bool disabled;
};

struct gc_executable {
	struct gc_object object;
	uint64_t clean_at;  /* gc_graph_losses, plus 1, when it last had nothing to report */
	bool orders_unseen; /* it has nodes that wait for or signal something outside it */
	bool waits_on_memory;
	bool paired_by_guess; /* cuGraphExecUpdate pairs nodes by their edges, and gpucheck by their order */
	/* Its stream-ordered memory points here, so that a replay stamps one place however much there is. */
	uint64_t use_id; /* 0 until the first replay since its last change */
	bool uses_ordered_memory;
	gc_stamp last_replay;
	uint64_t last_stream; /* the serial of the one that it was last launched on */
	size_t cursor;
	size_t count;
	struct gc_step *steps;
};

/* Whether nothing that any graph refers to has gone since it last had nothing to report. */
GC_INLINE bool gc_executable_is_clean(const struct gc_executable *executable)
{
	return gc_load(executable->clean_at) == gc_load(gc_graph_losses) + 1;
}

void gc_executable_created(struct gc_call *call, CUgraphExec handle, CUgraph graph);
void gc_executable_updated(CUgraphExec handle, CUgraph graph);
/* Takes over the share of `work`, which may be NULL. */
void gc_executable_set_work(CUgraphExec handle, CUgraphNode node, struct gc_work *work);
void gc_executable_set_child(CUgraphExec handle, CUgraphNode node, CUgraph child);
void gc_executable_set_enabled(CUgraphExec handle, CUgraphNode node, bool enabled);

void gc_executable_on_death(struct gc_object *object);

/* In rules/replay.c. */
void gc_check_replay(struct gc_call *call, struct gc_executable *executable);
