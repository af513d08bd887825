#pragma once

#include <stddef.h>

enum { INVALID_CONFIGURATION = 9 };

struct dim3 {
	unsigned x, y, z;
};

struct launch_config {
	struct dim3 grid;
	struct dim3 block;
	size_t shared;
	void *stream;
};

int cudaGetFuncBySymbol(void **handle, const void *function);
int cudaLaunchKernel(const void *function, struct dim3 grid, struct dim3 block, void **arguments, size_t shared,
		     void *stream);
int cudaLaunchKernelExC(const struct launch_config *config, const void *function, void **arguments);

/* In cudart-user.c, which is linked to one of the mocks. */
int user_launch(void *function, const struct launch_config *config, int with_config);

/* The rest is in mock-cudart-devices.c. Results have the driver's numbers. */

struct device_properties {
	char name[256];
	unsigned char uuid[16];
	int rest[190];
};

/* Where `rest` has the PCI bus. */
#define BUS_INDEX(version) ((version) < 13000 ? 78 : 74)

struct pointer_attributes {
	int type;
	int device;
};

int cudaRuntimeGetVersion(int *version);
int cudaGetDeviceCount(int *count);
int cudaGetDevice(int *device);
int cudaSetDevice(int device);
int cudaDeviceReset(void);
int cudaGetDeviceProperties(struct device_properties *properties, int device);
int cudaDeviceCanAccessPeer(int *can, int device, int peer);
int cudaDeviceGetDefaultMemPool(void *pool, int device);
int cudaMalloc(void *address, size_t size);
int cudaMemPoolCreate(void *pool, const void *properties);
int cudaMemcpyPeer(unsigned long long to, int to_device, unsigned long long from, int from_device, size_t size);
int cudaPointerGetAttributes(struct pointer_attributes *attributes, unsigned long long address);
int cudaFuncSetAttribute(void *kernel, int attribute, int value);

/* In cudart-user.c. Makes that device current, and returns the bus in its properties, or -1. */
int user_choose_device(int device, int version);
