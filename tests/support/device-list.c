/* Prints the result of cuInit, the PCI bus of each device, and then CUDA_VISIBLE_DEVICES. */
#include "sample.h"

int main(void)
{
	int count = 0;
	CUresult result = cuInit(0);

	printf("%s:", name_of(result));
	if (result == CUDA_SUCCESS)
		must(cuDeviceGetCount(&count));
	for (int device = 0, bus; device < count; device++) {
		must(cuDeviceGetAttribute(&bus, CU_DEVICE_ATTRIBUTE_PCI_BUS_ID, device));
		printf(" %d", bus);
	}
	printf(" from %s\n", getenv("CUDA_VISIBLE_DEVICES") ? getenv("CUDA_VISIBLE_DEVICES") : "nothing");
	return 0;
}
