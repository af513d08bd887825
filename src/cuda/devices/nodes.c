/* Graph nodes that allocate. Their parameters point to further devices, and receive the address. */
#include <stdlib.h>

#include "cuda/devices/memory.h"
#include "cuda/devices/peers.h"

/* Makes the members of a copy of the parameters right for the real GPU. `kept` receives the list that it points to. */
static CUresult renumber(CUmemPoolProps *pool, const CUmemAccessDesc **access, size_t *count, CUmemAccessDesc **kept)
{
	GC_TRY(gc_keep_own_access(gc_device_at(&pool->location), *access, count, kept));
	for (size_t i = 0; *kept && i < *count; i++)
		gc_renumber_CUmemAccessDesc(&(*kept)[i], gc_to_real);
	gc_renumber_CUmemPoolProps(pool, gc_to_real);
	*access = *kept;
	return CUDA_SUCCESS;
}

/*
 * Makes `call`, which passes `copy` in place of the program's allocation `given`.
 * It is a macro because the calls have two types for an allocation.
 */
#define ADD_ALLOCATION(given, copy, call)                                                         \
	GC_AUTOFREE CUmemAccessDesc *kept = NULL;                                                 \
	GC_TRY(renumber(&(copy).poolProps, &(copy).accessDescs, &(copy).accessDescCount, &kept)); \
	GC_TRY(call);                                                                             \
	(given).dptr = (copy).dptr;                                                               \
	gc_graph_memory_made((struct gc_range){ (given).dptr, (given).bytesize },                 \
			     gc_device_at(&(given).poolProps.location))

GC_REPLACE(cuGraphAddMemAllocNode, CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies, size_t count,
	   CUDA_MEM_ALLOC_NODE_PARAMS *parameters)
{
	if (!parameters)
		return next(node, graph, dependencies, count, parameters);

	CUDA_MEM_ALLOC_NODE_PARAMS real = *parameters;
	ADD_ALLOCATION(*parameters, real, next(node, graph, dependencies, count, &real));
	return CUDA_SUCCESS;
}

#if CUDA_VERSION >= 12020
static bool allocates(const CUgraphNodeParams *parameters)
{
	return parameters && parameters->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC;
}

GC_REPLACE(cuGraphAddNode, CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies, size_t count,
	   CUgraphNodeParams *parameters)
{
	if (!allocates(parameters))
		return next(node, graph, dependencies, count, parameters);

	CUgraphNodeParams real = *parameters;
	ADD_ALLOCATION(parameters->alloc, real.alloc, next(node, graph, dependencies, count, &real));
	return CUDA_SUCCESS;
}
#endif

#if CUDA_VERSION >= 12030
GC_REPLACE(cuGraphAddNode_v2, CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
	   const CUgraphEdgeData *edges, size_t count, CUgraphNodeParams *parameters)
{
	if (!allocates(parameters))
		return next(node, graph, dependencies, edges, count, parameters);

	CUgraphNodeParams real = *parameters;
	ADD_ALLOCATION(parameters->alloc, real.alloc, next(node, graph, dependencies, edges, count, &real));
	return CUDA_SUCCESS;
}
#endif
