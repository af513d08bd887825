/*
 * An update pairs the nodes of two graphs by walking both back from their last nodes, edge by edge, in the order in
 * which each node's dependencies were given. Once the records of both graphs are in the order of that walk, the nodes
 * at the same place are a pair.
 */
#pragma once

#include "cuda/graphs/graph.h"

/*
 * Where a graph ends in several nodes, the driver does not tell in which order it takes them. The walk is then only
 * known to match that of a graph that was built in the same order, which has the same value of this. It is 0 for a
 * graph with one end.
 */
typedef uint64_t gc_build_order;

#define GC_UNKNOWN_BUILD_ORDER UINT64_MAX

/* Sorts the records of the graph's nodes, and of those in the graphs inside it. Hold no lock. `graph` may be NULL. */
gc_build_order gc_graph_sort_for_pairing(struct gc_object *graph);
