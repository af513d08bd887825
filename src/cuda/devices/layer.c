#include "cuda/devices/layer.h"

#include "cuda/devices/nvml.h"
#include "cuda/devices/visibility.h"

void *gc_beneath_devices[GC_API_COUNT];

static bool start(void)
{
	if (!gc_options.devices)
		return false;
	gc_claim_gpu();
	gc_show_devices_in_nvml();
	return true;
}

const struct gc_layer gc_devices_layer = {
	.start = start,
	.replacements = gc_device_replacements,
	.beneath = gc_beneath_devices,
	.fronts = gc_device_fronts,
};
