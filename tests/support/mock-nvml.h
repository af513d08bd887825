/* An NVML with two GPUs. The first is on bus 0xFF and has 40 degrees; the second is on bus 0x3B and has 41. */
#pragma once

enum { NVML_INVALID_ARGUMENT = 2, NVML_NOT_FOUND = 6 };

struct nvml_pci_info {
	char legacy_bus_id[16];
	unsigned domain, bus, device, device_id, subsystem_id;
	char bus_id[32];
};

int nvmlDeviceGetCount_v2(unsigned *count);
int nvmlDeviceGetHandleByIndex_v2(unsigned index, void **handle);
int nvmlDeviceGetHandleByPciBusId_v2(const char *text, void **handle);
int nvmlDeviceGetHandleByUUID(const char *text, void **handle);
int nvmlDeviceGetIndex(void *handle, unsigned *index);
int nvmlDeviceGetPciInfo_v3(void *handle, struct nvml_pci_info *info);
int nvmlDeviceGetUUID(void *handle, char *text, unsigned size);
int nvmlDeviceGetTemperature(void *handle, int sensor, unsigned *degrees);
int nvmlDeviceOnSameBoard(void *handle, void *other, int *same);
