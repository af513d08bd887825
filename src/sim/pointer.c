/* Queries about addresses, and IPC handles. */
#include <string.h>

#include "sim/sim.h"

static bool is_host(const struct sim_memory *memory)
{
	return memory->kind == SIM_PINNED || memory->kind == SIM_REGISTERED;
}

static void answer(void *value, CUpointer_attribute attribute, uint64_t address)
{
	const struct sim_memory *memory = sim_memory_at(address);
	const struct sim_memory *range = sim_reservation_at(address) ? sim_reservation_at(address) : memory;

	switch (attribute) {
	case CU_POINTER_ATTRIBUTE_CONTEXT:
		*(void **)value = memory ? memory->object.context : NULL;
		break;
	case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
		*(unsigned *)value = !memory ? 0 : is_host(memory) ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
		break;
	case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
	case CU_POINTER_ATTRIBUTE_HOST_POINTER:
		*(CUdeviceptr *)value = memory ? address : 0;
		break;
	case CU_POINTER_ATTRIBUTE_IS_MANAGED:
		*(unsigned *)value =
			memory && (memory->kind == SIM_MANAGED || (memory->pool && memory->pool->is_managed));
		break;
	case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
		*(int *)value = memory ? memory->device : CU_DEVICE_INVALID;
		break;
	case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
		*(CUdeviceptr *)value = range ? range->base : 0;
		break;
	case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
		*(size_t *)value = range ? range->size : 0;
		break;
	case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
		*(void **)value = memory ? memory->pool : NULL;
		break;
	default:
		break;
	}
}

CUresult sim_cuPointerGetAttribute(void *value, CUpointer_attribute attribute, CUdeviceptr address)
{
	if (!sim_memory_at(address))
		return CUDA_ERROR_INVALID_VALUE;
	answer(value, attribute, address);
	return CUDA_SUCCESS;
}

CUresult sim_cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **values, CUdeviceptr address)
{
	for (unsigned i = 0; i < count; i++)
		answer(values[i], attributes[i], address);
	return CUDA_SUCCESS;
}

CUresult sim_cuMemGetAddressRange_v2(CUdeviceptr *base, size_t *size, CUdeviceptr address)
{
	const struct sim_memory *memory = sim_memory_at(address);
	struct sim_context *context;

	SIM_TRY(sim_current(&context));
	if (!memory)
		return CUDA_ERROR_NOT_FOUND;
	if (base)
		*base = memory->base;
	if (size)
		*size = memory->size;
	return CUDA_SUCCESS;
}

CUresult sim_cuMemHostGetDevicePointer_v2(CUdeviceptr *address, void *host, unsigned flags)
{
	const struct sim_memory *memory = sim_memory_at((uintptr_t)host);

	*address = (uintptr_t)host;
	return memory && is_host(memory) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

struct exported {
	uint64_t size;
	int device;
};

CUresult sim_cuIpcGetMemHandle(CUipcMemHandle *handle, CUdeviceptr address)
{
	const struct sim_memory *memory = sim_memory_at(address);

	if (!memory || memory->kind != SIM_PLAIN)
		return CUDA_ERROR_INVALID_VALUE;
	*handle = (CUipcMemHandle){ { 0 } };
	memcpy(handle, &(struct exported){ memory->size, memory->device }, sizeof(struct exported));
	return CUDA_SUCCESS;
}

/* The memory is new, and shares no bytes with the exporter's. Unlike the real driver, this lets one process do both. */
CUresult sim_cuIpcOpenMemHandle(CUdeviceptr *address, CUipcMemHandle handle, unsigned flags)
{
	struct sim_context *context;
	struct exported exported;

	memcpy(&exported, &handle, sizeof(exported));
	SIM_TRY(sim_current(&context));
	SIM_TRY(sim_cuMemAlloc_v2(address, exported.size));
	sim_memory_at(*address)->device = exported.device;
	if (flags & CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS)
		context->root->peers[exported.device] = context->root;
	return CUDA_SUCCESS;
}

CUresult sim_cuIpcCloseMemHandle(CUdeviceptr address)
{
	return sim_cuMemFree_v2(address);
}
