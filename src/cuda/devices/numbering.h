/* From logical devices to the real one, in parameters and in the structures that they point to. */
#pragma once

#include "cuda/devices/layer.h"

/* For memory that is the host's. */
enum { GC_NO_DEVICE = -1 };

int gc_logical_count(void);
bool gc_is_logical_device(CUdevice device);
/* Its place among all the logical devices, visible or not. 0 for a device that does not exist. */
int gc_number_of(CUdevice device);

/* Whether its primary context and default pool are made by gpucheck, as those of each device but the first are. */
static inline bool gc_has_stand_ins(CUdevice device)
{
	return device > 0 && gc_is_logical_device(device);
}

typedef CUdevice gc_renumbering(CUdevice device);

/* A device that does not exist stays one, and the negative values that stand for the host stay as they are. */
CUdevice gc_to_real(CUdevice device);

/* A heap copy of an array, or NULL if it is NULL or empty or there is no memory. */
void *gc_copy_of(const void *array, size_t count, size_t size);

static inline CUdevice gc_device_at(const CUmemLocation *location)
{
	return location->type == CU_MEM_LOCATION_TYPE_DEVICE ? location->id : GC_NO_DEVICE;
}

/* The generator calls gc_renumber_TYPE on a copy of each parameter that is a TYPE or points to some. */

static inline void gc_renumber_CUdevice(CUdevice *device, gc_renumbering *renumber)
{
	*device = renumber(*device);
}

static inline void gc_renumber_CUmemLocation(CUmemLocation *location, gc_renumbering *renumber)
{
	if (location->type == CU_MEM_LOCATION_TYPE_DEVICE)
		location->id = renumber(location->id);
}

static inline void gc_renumber_CUmemAccessDesc(CUmemAccessDesc *access, gc_renumbering *renumber)
{
	gc_renumber_CUmemLocation(&access->location, renumber);
}

static inline void gc_renumber_CUmemAllocationProp(CUmemAllocationProp *properties, gc_renumbering *renumber)
{
	gc_renumber_CUmemLocation(&properties->location, renumber);
}

static inline void gc_renumber_CUmemPoolProps(CUmemPoolProps *properties, gc_renumbering *renumber)
{
	gc_renumber_CUmemLocation(&properties->location, renumber);
}

#if CUDA_VERSION >= 12080
static inline void gc_renumber_CUmemcpyAttributes(CUmemcpyAttributes *attributes, gc_renumbering *renumber)
{
	gc_renumber_CUmemLocation(&attributes->srcLocHint, renumber);
	gc_renumber_CUmemLocation(&attributes->dstLocHint, renumber);
}

static inline void gc_renumber_CUDA_MEMCPY3D_BATCH_OP(CUDA_MEMCPY3D_BATCH_OP *copy, gc_renumbering *renumber)
{
	if (copy->src.type == CU_MEMCPY_OPERAND_TYPE_POINTER)
		gc_renumber_CUmemLocation(&copy->src.op.ptr.locHint, renumber);
	if (copy->dst.type == CU_MEMCPY_OPERAND_TYPE_POINTER)
		gc_renumber_CUmemLocation(&copy->dst.op.ptr.locHint, renumber);
}
#endif
