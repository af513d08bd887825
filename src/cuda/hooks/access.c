/* Virtual memory, pools and peers: who may reach what. */
#include "cuda/memory/allocations.h"
#include "cuda/operations/transfer.h"
#include "cuda/state/lifetime.h"

void hook_cuMemMap(struct gc_call *call, const struct cuMemMap_args *args)
{
	CUmemAllocationProp properties = { 0 };

	if (!gc_forward(call))
		return;
	GC_DRIVER(cuMemGetAllocationPropertiesFromHandle)(&properties, args->handle);
	gc_allocation_add((struct gc_new_block){
		.range = { args->ptr, args->size },
		.kind = GC_MEMORY_MAPPING,
		.device =
			(int8_t)(properties.location.type == CU_MEM_LOCATION_TYPE_DEVICE ? properties.location.id : -1),
		.allocated = gc_origin_of(call, true),
	});
}

/* Only the holder of a reservation maps in it, so no other thread can have taken the range meanwhile. */
void hook_cuMemUnmap(struct gc_call *call, const struct cuMemUnmap_args *args)
{
	if (!gc_forward(call))
		return;

	struct gc_origin origin = gc_origin_of(call, true);
	gc_allocations_unmap((struct gc_range){ args->ptr, args->size }, &origin);
}

void hook_cuMemSetAccess(struct gc_call *call, const struct cuMemSetAccess_args *args)
{
	if (gc_forward(call))
		gc_allocations_doubt_access(&(struct gc_range){ args->ptr, args->size });
}

void hook_cuMemPoolCreate(struct gc_call *call, const struct cuMemPoolCreate_args *args)
{
	struct gc_memory_pool *pool = gc_forward(call) ? gc_created(call, GC_KIND_CUmemoryPool, *args->pool) : NULL;

	if (pool && args->poolProps->location.type == CU_MEM_LOCATION_TYPE_DEVICE &&
	    args->poolProps->allocType == CU_MEM_ALLOCATION_TYPE_PINNED)
		pool->device = args->poolProps->location.id + 1;
}

static void get_pool(struct gc_call *call, const CUmemoryPool *handle, CUdevice device)
{
	struct gc_memory_pool *pool = gc_forward(call) ? gc_memory_pool_get(*handle) : NULL;

	if (pool)
		pool->device = device + 1;
}

void hook_cuDeviceGetDefaultMemPool(struct gc_call *call, const struct cuDeviceGetDefaultMemPool_args *args)
{
	get_pool(call, args->pool_out, args->dev);
}

void hook_cuDeviceGetMemPool(struct gc_call *call, const struct cuDeviceGetMemPool_args *args)
{
	get_pool(call, args->pool, args->dev);
}

void hook_cuMemPoolSetAccess(struct gc_call *call, const struct cuMemPoolSetAccess_args *args)
{
	struct gc_memory_pool *pool = gc_forward(call) ? gc_memory_pool_get(args->pool) : NULL;

	if (!pool)
		return;
	gc_store(pool->reached_by, 0);
	gc_allocations_doubt_access(NULL);
}

static void set_peer_access(struct gc_call *call, CUcontext peer_handle, bool enabled)
{
	const struct gc_context *peer = gc_forward(call) ? gc_context_get(peer_handle) : NULL;
	struct gc_context *current = peer ? gc_context_ask(call->thread) : NULL;

	if (current)
		gc_peer_access_set(current, peer->device, enabled);
}

void hook_cuCtxEnablePeerAccess(struct gc_call *call, const struct cuCtxEnablePeerAccess_args *args)
{
	set_peer_access(call, args->peerContext, true);
}

void hook_cuCtxDisablePeerAccess(struct gc_call *call, const struct cuCtxDisablePeerAccess_args *args)
{
	set_peer_access(call, args->peerContext, false);
}

void hook_cuPointerSetAttribute(struct gc_call *call, const struct cuPointerSetAttribute_args *args)
{
	if (gc_forward(call) && args->attribute == CU_POINTER_ATTRIBUTE_SYNC_MEMOPS)
		gc_transfers_may_wait();
}
