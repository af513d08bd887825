/*
 * Graphs as trees of records: a graph's children are its nodes, and a node's are the graphs inside it. Only nodes with
 * work or graphs have records.
 */
#pragma once

#include "cuda/graphs/work.h"

struct gc_node {
	struct gc_object object;
	struct gc_work *work;
};

/* The record of a graph, adopted under `parent` if it was never seen. May be NULL. */
struct gc_object *gc_graph_get(CUgraph handle, struct gc_object *parent);
/* These take over the share of `work`, which may be NULL. */
struct gc_object *gc_node_added(struct gc_object *graph, CUgraphNode handle, struct gc_work *work);
void gc_node_changed(CUgraphNode handle, struct gc_work *work);
void gc_node_destroyed(CUgraphNode handle);
/* A recapture is about to give each of its nodes new work. */
void gc_graph_forget_nodes(CUgraph handle);
/* `copy` is the driver's clone of `original`. */
void gc_graph_copied(struct gc_object *copy, CUgraph original);
void gc_child_graph_added(struct gc_object *graph, CUgraphNode handle, CUgraph child);

/* For qsort and bsearch, on structures that start with a CUgraphNode. */
int gc_compare_nodes(const void *a, const void *b);

/* These ask the driver. The list is on the heap. */
CUgraphNode *gc_graph_nodes(CUgraph graph, size_t *count);
CUgraphNodeType gc_node_type(CUgraphNode node);
/* NULL unless it is a child graph node. */
CUgraph gc_graph_inside(CUgraphNode node);

void gc_node_on_death(struct gc_object *object);
