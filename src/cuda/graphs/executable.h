/* An executable graph: a flat copy of its graph's tree, as of its instantiation and later updates. */
#pragma once

#include "cuda/graphs/dependency.h"
#include "cuda/graphs/pairing.h"

struct gc_step {
	CUgraphNode node;
	CUgraphNode top_node; /* the outermost one that holds it, or the same */
	struct gc_work *work;
	struct gc_dependency *dependencies; /* NULL while it is disabled or has no work */
	bool disabled;
};

struct gc_step_key {
	CUgraphNode node;
	struct gc_step *step;
};

struct gc_executable {
	struct gc_object object;
	struct gc_watcher watcher;
	struct gc_lane *last_lane; /* that it was launched or uploaded on */
	bool orders_unseen;	   /* it has nodes that wait for or signal something outside it */
	bool waits_on_memory;
	bool paired_by_guess; /* its last update may have given a step's work to another step */
	gc_build_order build_order;
	size_t count;
	struct gc_step *steps;
	size_t key_count;
	struct gc_step_key *keys; /* sorted: each node's step, and the first under each outermost node */
};

void gc_executable_created(struct gc_call *call, CUgraphExec handle, CUgraph graph);
void gc_executable_updated(CUgraphExec handle, CUgraph graph);
/* Takes over the share of `work`, which may be NULL. */
void gc_executable_set_work(CUgraphExec handle, CUgraphNode node, struct gc_work *work);
void gc_executable_set_child(CUgraphExec handle, CUgraphNode node, CUgraph child);
void gc_executable_set_enabled(CUgraphExec handle, CUgraphNode node, bool enabled);

/* So that the next replay looks at everything. */
void gc_executable_alert_all(struct gc_executable *executable);

void gc_executable_on_death(struct gc_object *object);
