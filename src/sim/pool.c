/* Stream-ordered memory, and access between devices. */
#include <string.h>

#include "sim/sim.h"

bool sim_can_reach(const struct sim_context *context, const struct sim_memory *memory)
{
	int device = context->device->ordinal;

	switch (memory->kind) {
	case SIM_PLAIN:
		return memory->device == device || context->root->peers[memory->device];
	case SIM_POOLED:
		return memory->pool->is_managed || memory->pool->access >> device & 1;
	case SIM_MAPPED:
		return memory->access >> device & 1;
	default:
		return true;
	}
}

CUresult sim_cuDeviceCanAccessPeer(int *can, CUdevice from, CUdevice to)
{
	*can = from != to;
	return sim_device(from) && sim_device(to) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

static CUresult set_peer(CUcontext handle, bool enabled)
{
	const struct sim_context *peer = sim_get(SIM_CONTEXT, handle);
	struct sim_context *context;

	SIM_TRY(sim_current(&context));
	if (!peer)
		return CUDA_ERROR_INVALID_CONTEXT;
	if (peer->device == context->device)
		return CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
	if ((context->root->peers[peer->device->ordinal] != NULL) == enabled)
		return enabled ? CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED : CUDA_ERROR_PEER_ACCESS_NOT_ENABLED;
	context->root->peers[peer->device->ordinal] = enabled ? peer->root : NULL;
	return CUDA_SUCCESS;
}

void sim_end_peer_access(struct sim_context *context)
{
	memset(context->peers, 0, sizeof(context->peers));
	SIM_FOREACH(struct sim_context, other, SIM_CONTEXT)
		if (other->peers[context->device->ordinal] == context)
			other->peers[context->device->ordinal] = NULL;
}

CUresult sim_cuCtxEnablePeerAccess(CUcontext peer, unsigned flags)
{
	return set_peer(peer, true);
}

CUresult sim_cuCtxDisablePeerAccess(CUcontext peer)
{
	return set_peer(peer, false);
}

static struct sim_pool *new_pool(struct sim_device *device)
{
	struct sim_pool *pool = sim_new(SIM_POOL, sizeof(*pool), NULL, NULL);

	pool->device = device;
	pool->access = UINT64_C(1) << device->ordinal;
	return pool;
}

CUresult sim_cuMemPoolCreate(CUmemoryPool *handle, const CUmemPoolProps *properties)
{
	if (!properties || !sim_device(properties->location.id))
		return CUDA_ERROR_INVALID_VALUE;

	struct sim_pool *pool = new_pool(sim_device(properties->location.id));
	/* The real driver also says that no device has access to a managed pool. */
	if ((pool->is_managed = properties->allocType > CU_MEM_ALLOCATION_TYPE_PINNED))
		pool->access = 0;
	*handle = (CUmemoryPool)pool;
	return CUDA_SUCCESS;
}

CUresult sim_cuMemPoolDestroy(CUmemoryPool handle)
{
	struct sim_pool *pool = sim_get(SIM_POOL, handle);

	if (!pool || pool == pool->device->default_pool)
		return CUDA_ERROR_INVALID_VALUE;
	if (pool == pool->device->pool)
		pool->device->pool = NULL;
	sim_delete(&pool->object);
	return CUDA_SUCCESS;
}

CUresult sim_cuDeviceGetDefaultMemPool(CUmemoryPool *handle, CUdevice ordinal)
{
	struct sim_device *device = sim_device(ordinal);

	if (!device)
		return CUDA_ERROR_INVALID_DEVICE;
	if (!device->default_pool)
		device->default_pool = new_pool(device);
	*handle = (CUmemoryPool)device->default_pool;
	return CUDA_SUCCESS;
}

CUresult sim_cuDeviceGetMemPool(CUmemoryPool *handle, CUdevice ordinal)
{
	SIM_TRY(sim_cuDeviceGetDefaultMemPool(handle, ordinal));
	if (sim_device(ordinal)->pool)
		*handle = (CUmemoryPool)sim_device(ordinal)->pool;
	return CUDA_SUCCESS;
}

#if CUDA_VERSION >= 13000
CUresult sim_cuMemGetDefaultMemPool(CUmemoryPool *handle, CUmemLocation *location, CUmemAllocationType type)
{
	static CUmemoryPool managed; /* one serves every location */

	if (type == CU_MEM_ALLOCATION_TYPE_PINNED)
		return location->type == CU_MEM_LOCATION_TYPE_DEVICE ?
			       sim_cuDeviceGetDefaultMemPool(handle, location->id) :
			       CUDA_ERROR_NOT_SUPPORTED;
	if (!managed)
		SIM_TRY(sim_cuMemPoolCreate(&managed, &(CUmemPoolProps){ .allocType = type }));
	*handle = managed;
	return CUDA_SUCCESS;
}
#endif

CUresult sim_cuDeviceSetMemPool(CUdevice ordinal, CUmemoryPool handle)
{
	struct sim_pool *pool = sim_get(SIM_POOL, handle);

	if (!pool || pool->device != sim_device(ordinal))
		return CUDA_ERROR_INVALID_VALUE;
	pool->device->pool = pool;
	return CUDA_SUCCESS;
}

/* Nothing is cached, so there is nothing to trim or to tune. */
CUresult sim_cuMemPoolTrimTo(CUmemoryPool handle, size_t kept)
{
	return sim_get(SIM_POOL, handle) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult sim_cuMemPoolSetAttribute(CUmemoryPool handle, CUmemPool_attribute attribute, void *value)
{
	return sim_cuMemPoolTrimTo(handle, 0);
}

CUresult sim_cuMemPoolSetAccess(CUmemoryPool handle, const CUmemAccessDesc *changes, size_t count)
{
	struct sim_pool *pool = sim_get(SIM_POOL, handle);

	return pool ? sim_change_access(&pool->access, changes, count) : CUDA_ERROR_INVALID_VALUE;
}

CUresult sim_cuMemPoolGetAccess(CUmemAccess_flags *flags, CUmemoryPool handle, CUmemLocation *location)
{
	const struct sim_pool *pool = sim_get(SIM_POOL, handle);

	if (!pool || !sim_device(location->id))
		return CUDA_ERROR_INVALID_VALUE;
	*flags = pool->access >> location->id & 1 ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE : CU_MEM_ACCESS_FLAGS_PROT_NONE;
	return CUDA_SUCCESS;
}

CUresult sim_cuMemAllocFromPoolAsync(CUdeviceptr *address, size_t size, CUmemoryPool handle, CUstream stream_handle)
{
	struct sim_pool *pool = sim_get(SIM_POOL, handle);
	struct sim_stream *stream;

	SIM_TRY(sim_stream(stream_handle, &stream));
	if (!pool || !address)
		return CUDA_ERROR_INVALID_VALUE;
	SIM_TRY(sim_enqueue(stream, CU_GRAPH_NODE_TYPE_MEM_ALLOC));
	*address = size ? sim_take_addresses(size, 1) : 0;
	if (!*address)
		return size ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_SUCCESS;

	struct sim_memory *memory =
		sim_add_memory(stream->capture ? SIM_GRAPH_OWNED : SIM_POOLED, *address, size, NULL);
	memory->device = pool->device->ordinal;
	if (stream->capture)
		sim_captured_node(stream)->address = *address;
	else
		memory->pool = pool;
	return CUDA_SUCCESS;
}

CUresult sim_cuMemAllocAsync(CUdeviceptr *address, size_t size, CUstream handle)
{
	struct sim_stream *stream;
	CUmemoryPool pool = NULL;

	SIM_TRY(sim_stream(handle, &stream));
	SIM_TRY(sim_cuDeviceGetMemPool(&pool, stream->object.context->device->ordinal));
	return sim_cuMemAllocFromPoolAsync(address, size, pool, handle);
}

CUresult sim_cuMemFreeAsync(CUdeviceptr address, CUstream handle)
{
	struct sim_memory *memory = sim_memory_at(address);
	struct sim_stream *stream;

	SIM_TRY(sim_stream(handle, &stream));
	if (!address)
		return CUDA_SUCCESS;

	bool freeable = memory && memory->base == address &&
			(memory->kind == SIM_GRAPH_OWNED ?
				 stream->capture || !memory->awaits_replay :
				 !stream->capture && (memory->kind == SIM_POOLED || memory->kind == SIM_PLAIN));
	if (!freeable)
		return CUDA_ERROR_INVALID_VALUE;
	SIM_TRY(sim_enqueue(stream, CU_GRAPH_NODE_TYPE_MEM_FREE));
	if (stream->capture)
		sim_captured_node(stream)->address = address;
	else
		sim_free(memory);
	return CUDA_SUCCESS;
}
