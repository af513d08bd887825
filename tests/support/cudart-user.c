#include "support/mock-cudart.h"

static void *stub;

int user_launch(void *function, const struct launch_config *config, int with_config)
{
	stub = function;

	volatile int result = with_config ?
				      cudaLaunchKernelExC(config, &stub, NULL) :
				      cudaLaunchKernel(&stub, config->grid, config->block, NULL, config->shared, NULL);
	return result;
}

int user_choose_device(int device, int version)
{
	struct device_properties properties;

	if (cudaSetDevice(device) != 0 || cudaGetDeviceProperties(&properties, device) != 0)
		return -1;
	return properties.rest[BUS_INDEX(version)];
}
