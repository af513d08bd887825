/* Virtual memory. The bytes stay with the addresses, so two mappings of one allocation do not share them. */
#include "sim/sim.h"

enum { GRANULARITY = 2 << 20 };

struct physical {
	struct sim_object object;
	CUmemAllocationProp properties;
	size_t size;
};

struct sim_memory *sim_reservation_at(uint64_t address)
{
	SIM_FOREACH(struct sim_memory, reservation, SIM_RESERVATION)
		if (address - reservation->base < reservation->size)
			return reservation;
	return NULL;
}

CUresult sim_cuMemGetAllocationGranularity(size_t *granularity, const CUmemAllocationProp *properties,
					   CUmemAllocationGranularity_flags option)
{
	*granularity = GRANULARITY;
	return CUDA_SUCCESS;
}

CUresult sim_cuMemAddressReserve(CUdeviceptr *address, size_t size, size_t alignment, CUdeviceptr hint,
				 unsigned long long flags)
{
	if (!size || size % GRANULARITY)
		return CUDA_ERROR_INVALID_VALUE;
	*address = sim_take_addresses(size, gc_max(alignment, GRANULARITY));
	if (!*address)
		return CUDA_ERROR_OUT_OF_MEMORY;

	struct sim_memory *reservation = sim_new(SIM_RESERVATION, sizeof(*reservation), NULL, NULL);
	reservation->base = *address;
	reservation->size = size;
	return CUDA_SUCCESS;
}

CUresult sim_cuMemAddressFree(CUdeviceptr address, size_t size)
{
	struct sim_memory *reservation = sim_reservation_at(address);

	if (!reservation || reservation->base != address || reservation->size != size)
		return CUDA_ERROR_INVALID_VALUE;
	for (size_t offset = 0; offset < size; offset += GRANULARITY)
		if (sim_memory_at(address + offset))
			return CUDA_ERROR_INVALID_VALUE;
	sim_give_addresses(address, size);
	sim_delete(&reservation->object);
	return CUDA_SUCCESS;
}

CUresult sim_cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size, const CUmemAllocationProp *properties,
			 unsigned long long flags)
{
	if (!size || size % GRANULARITY || !properties || !sim_device(properties->location.id))
		return CUDA_ERROR_INVALID_VALUE;

	struct physical *physical = sim_new(SIM_PHYSICAL, sizeof(*physical), NULL, NULL);
	physical->properties = *properties;
	physical->size = size;
	*handle = (uintptr_t)physical;
	return CUDA_SUCCESS;
}

CUresult sim_cuMemRelease(CUmemGenericAllocationHandle handle)
{
	struct sim_object *physical = sim_get(SIM_PHYSICAL, (void *)handle);

	if (!physical)
		return CUDA_ERROR_INVALID_VALUE;
	sim_delete(physical);
	return CUDA_SUCCESS;
}

CUresult sim_cuMemGetAllocationPropertiesFromHandle(CUmemAllocationProp *properties,
						    CUmemGenericAllocationHandle handle)
{
	const struct physical *physical = sim_get(SIM_PHYSICAL, (void *)handle);

	if (!physical)
		return CUDA_ERROR_INVALID_VALUE;
	*properties = physical->properties;
	return CUDA_SUCCESS;
}

CUresult sim_cuMemMap(CUdeviceptr address, size_t size, size_t offset, CUmemGenericAllocationHandle handle,
		      unsigned long long flags)
{
	const struct physical *physical = sim_get(SIM_PHYSICAL, (void *)handle);

	if (!physical || !size || (address | size) % GRANULARITY || offset || size > physical->size)
		return CUDA_ERROR_INVALID_VALUE;
	for (uint64_t at = address; at < address + size; at += GRANULARITY)
		if (!sim_reservation_at(at) || sim_memory_at(at))
			return CUDA_ERROR_INVALID_VALUE;
	sim_add_memory(SIM_MAPPED, address, size, NULL)->device = physical->properties.location.id;
	return CUDA_SUCCESS;
}

static struct sim_memory *mapping_at(uint64_t address)
{
	struct sim_memory *memory = sim_memory_at(address);

	return memory && memory->kind == SIM_MAPPED ? memory : NULL;
}

static bool is_whole_mappings(uint64_t address, size_t size)
{
	uint64_t at = address;

	while (at < address + size && mapping_at(at) && mapping_at(at)->base == at)
		at += mapping_at(at)->size;
	return size && at == address + size;
}

CUresult sim_cuMemUnmap(CUdeviceptr address, size_t size)
{
	if (!is_whole_mappings(address, size))
		return CUDA_ERROR_INVALID_VALUE;
	for (uint64_t at = address; at < address + size; at += GRANULARITY)
		if (mapping_at(at))
			sim_delete(&mapping_at(at)->object);
	return CUDA_SUCCESS;
}

CUresult sim_change_access(uint64_t *access, const CUmemAccessDesc *changes, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (!sim_device(changes[i].location.id))
			return CUDA_ERROR_INVALID_VALUE;
		*access &= ~(UINT64_C(1) << changes[i].location.id);
		*access |= (uint64_t)(changes[i].flags != CU_MEM_ACCESS_FLAGS_PROT_NONE) << changes[i].location.id;
	}
	return CUDA_SUCCESS;
}

CUresult sim_cuMemSetAccess(CUdeviceptr address, size_t size, const CUmemAccessDesc *changes, size_t count)
{
	if (!is_whole_mappings(address, size))
		return CUDA_ERROR_INVALID_VALUE;
	for (uint64_t at = address; at < address + size; at += mapping_at(at)->size)
		SIM_TRY(sim_change_access(&mapping_at(at)->access, changes, count));
	return CUDA_SUCCESS;
}

CUresult sim_cuMemGetAccess(unsigned long long *flags, const CUmemLocation *location, CUdeviceptr address)
{
	if (!mapping_at(address) || !sim_device(location->id))
		return CUDA_ERROR_INVALID_VALUE;
	*flags = mapping_at(address)->access >> location->id & 1 ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE :
								   CU_MEM_ACCESS_FLAGS_PROT_NONE;
	return CUDA_SUCCESS;
}
