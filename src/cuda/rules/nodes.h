/* A kernel node gets its shape and its attributes from different calls. These look for a clash, after a refusal. */
#pragma once

#include "cuda/call.h"

/* `refused` is the attribute that the call tried to set, or NULL. */
GC_COLD void gc_check_refused_node(struct gc_call *call, CUgraphNode node, const CUlaunchAttribute *refused);
/* The graph could not be instantiated. */
GC_COLD void gc_check_refused_graph(struct gc_call *call, CUgraph graph);
