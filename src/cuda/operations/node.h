/* What a launch or a copy becomes when it is captured, or given to a graph's node. Each has one share, or is NULL. */
#pragma once

#include "cuda/graphs/work.h"
#include "cuda/operations/launch.h"
#include "cuda/operations/transfer.h"

struct gc_work *gc_work_of_launch(struct gc_call *call, const struct gc_cuda_launch *launch);
struct gc_work *gc_work_of_transfers(struct gc_call *call, const struct gc_transfer *transfers, size_t count);

/* A kernel node as the rules see it, with no operation yet. `attributes` is NULL for a node that is being added. */
struct gc_cuda_launch gc_launch_of_node(const CUDA_KERNEL_NODE_PARAMS *node, struct gc_node_attributes *attributes);
