#include "cuda/devices/peers.h"

#include <string.h>

#include "cuda/devices/contexts.h"

bool gc_is_foreign(const CUmemLocation *location, CUdevice owner)
{
	CUdevice device = gc_device_at(location);

	return owner != GC_NO_DEVICE && gc_is_logical_device(device) && device != owner;
}

CUresult gc_keep_own_access(CUdevice owner, const CUmemAccessDesc *changes, size_t *count, CUmemAccessDesc **kept)
{
	size_t kept_count = 0;

	*kept = gc_copy_of(changes, *count, sizeof(*changes));
	if (!*kept)
		return changes && *count ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_SUCCESS;
	for (size_t i = 0; i < *count; i++) {
		if (!gc_is_foreign(&changes[i].location, owner))
			(*kept)[kept_count++] = changes[i];
		else if (changes[i].flags != CU_MEM_ACCESS_FLAGS_PROT_NONE)
			return CUDA_ERROR_INVALID_DEVICE;
	}
	*count = kept_count;
	return CUDA_SUCCESS;
}

static bool are_two_devices(CUdevice a, CUdevice b)
{
	return a != b && gc_is_logical_device(a) && gc_is_logical_device(b);
}

GC_REPLACE(cuDeviceCanAccessPeer, int *can, CUdevice device, CUdevice peer)
{
	if (!can || !are_two_devices(device, peer))
		return next(can, device, peer);
	*can = 0;
	return CUDA_SUCCESS;
}

GC_REPLACE(cuDeviceGetP2PAttribute, int *value, CUdevice_P2PAttribute attribute, CUdevice device, CUdevice peer)
{
	if (!value || !are_two_devices(device, peer))
		return next(value, attribute, device, peer);
	*value = 0;
	return CUDA_SUCCESS;
}

#if CUDA_VERSION >= 13000
GC_REPLACE(cuDeviceGetP2PAtomicCapabilities, unsigned *capabilities, const CUatomicOperation *operations,
	   unsigned count, CUdevice device, CUdevice peer)
{
	if (!capabilities || !are_two_devices(device, peer))
		return next(capabilities, operations, count, device, peer);
	memset(capabilities, 0, count * sizeof(*capabilities));
	return CUDA_SUCCESS;
}
#endif

GC_REPLACE(cuCtxEnablePeerAccess, CUcontext peer, unsigned flags)
{
	if (peer && gc_device_of_context(peer) != gc_current_device())
		return CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
	return next(peer, flags);
}
