/* Holds a real shared cudart, 12 or 13, to what it would do with two GPUs that have no peer access. */
#include <cuda_runtime_api.h>
#include <stdio.h>
#include <string.h>

static int failures;

static void expect(int line, const char *text, long wanted, long got)
{
	if (got == wanted)
		return;
	printf("line %d: %s is %ld, not %ld\n", line, text, got, wanted);
	failures++;
}

#define EQUAL(wanted, value) expect(__LINE__, #value, (long)(wanted), (long)(value))
#define OK(call) EQUAL(cudaSuccess, call)

static int current_device(void)
{
	int device = -1;

	OK(cudaGetDevice(&device));
	return device;
}

static int device_of(const void *address)
{
	struct cudaPointerAttributes attributes = { .device = -1 };

	OK(cudaPointerGetAttributes(&attributes, address));
	return attributes.device;
}

static int first_byte(const void *address)
{
	char byte = 0;

	OK(cudaMemcpy(&byte, address, 1, cudaMemcpyDeviceToHost));
	return byte;
}

static void check_identities(void)
{
	struct cudaDeviceProp properties[2];
	char address[16];
	int value;

	OK(cudaGetDeviceCount(&value));
	EQUAL(2, value);
	for (int device = 0; device < 2; device++) {
		OK(cudaGetDeviceProperties(&properties[device], device));
		OK(cudaDeviceGetAttribute(&value, cudaDevAttrPciBusId, device));
		EQUAL(properties[device].pciBusID, value);
		OK(cudaDeviceGetPCIBusId(address, sizeof(address), device));
		OK(cudaDeviceGetByPCIBusId(&value, address));
		EQUAL(device, value);
		OK(cudaDeviceCanAccessPeer(&value, device, !device));
		EQUAL(0, value);
	}
	EQUAL(0, properties[0].pciBusID == properties[1].pciBusID);
	EQUAL(0, !memcmp(&properties[0].uuid, &properties[1].uuid, sizeof(properties[0].uuid)));
	EQUAL(cudaErrorInvalidDevice, cudaSetDevice(2));
	EQUAL(cudaErrorInvalidDevice, cudaGetLastError());
}

static void *filled_on(int device, int byte)
{
	void *address = NULL;

	OK(cudaSetDevice(device));
	EQUAL(device, current_device());
	OK(cudaMalloc(&address, 256));
	OK(cudaMemset(address, byte, 256));
	EQUAL(device, device_of(address));
	return address;
}

static void check_copies(void)
{
	void *second = filled_on(1, 1);
	void *first = filled_on(0, 0);
	struct cudaMemcpy3DPeerParms copy = {
		.srcPtr = { first, 256, 256, 1 },
		.dstPtr = { second, 256, 256, 1 },
		.dstDevice = 1,
		.extent = { 256, 1, 1 },
	};

	OK(cudaMemcpyPeer(first, 0, second, 1, 256));
	EQUAL(1, first_byte(first));
	OK(cudaMemset(first, 2, 256));
	OK(cudaMemcpyPeerAsync(second, 1, first, 0, 256, NULL));
	EQUAL(2, first_byte(second));
	OK(cudaMemset(first, 3, 256));
	OK(cudaMemcpy3DPeer(&copy));
	EQUAL(3, first_byte(second));
	EQUAL(cudaErrorPeerAccessUnsupported, cudaDeviceEnablePeerAccess(1, 0));
}

static void check_pools(void)
{
	struct cudaMemPoolProps properties = { .allocType = cudaMemAllocationTypePinned,
					       .location = { .type = cudaMemLocationTypeDevice, .id = 1 } };
	enum cudaMemAccessFlags access = cudaMemAccessFlagsProtNone;
	cudaMemPool_t pool = NULL;
	void *addresses[2] = { NULL };

	OK(cudaSetDevice(1));
	OK(cudaMallocAsync(&addresses[0], 256, NULL));
	OK(cudaMemPoolCreate(&pool, &properties));
	OK(cudaMemPoolGetAccess(&access, pool, &properties.location));
	EQUAL(cudaMemAccessFlagsProtReadWrite, access);
	OK(cudaMemPoolSetAccess(pool, &(struct cudaMemAccessDesc){ properties.location, access }, 1));
	OK(cudaDeviceSetMemPool(1, pool));
	OK(cudaMallocAsync(&addresses[1], 256, NULL));
	for (int i = 0; i < 2; i++) {
		EQUAL(1, device_of(addresses[i]));
		OK(cudaFreeAsync(addresses[i], NULL));
	}
	OK(cudaDeviceSynchronize());
}

static void check_managed_memory(void)
{
#if CUDART_VERSION >= 13000
	struct cudaMemLocation second = { .type = cudaMemLocationTypeDevice, .id = 1 };
#define PREFETCH(address, size) cudaMemPrefetchAsync(address, size, second, 0, NULL)
#else
	int second = 1;
#define PREFETCH(address, size) cudaMemPrefetchAsync(address, size, second, NULL)
#endif
	void *address = NULL;

	OK(cudaMallocManaged(&address, 4096, cudaMemAttachGlobal));
	OK(cudaMemAdvise(address, 4096, cudaMemAdviseSetPreferredLocation, second));
	OK(PREFETCH(address, 4096));
	OK(cudaDeviceSynchronize());
	OK(cudaFree(address));
}

static void check_reset(int doomed)
{
	void *kept = filled_on(!doomed, 7);
	void *fresh = NULL;

	filled_on(doomed, 0);
	OK(cudaSetDeviceFlags(cudaDeviceScheduleYield | cudaDeviceMapHost));
	OK(cudaDeviceReset());
	EQUAL(doomed, current_device());
	OK(cudaMalloc(&fresh, 256));
	EQUAL(doomed, device_of(fresh));
	OK(cudaSetDevice(!doomed));
	EQUAL(7, first_byte(kept));
}

int main(void)
{
	setvbuf(stdout, NULL, _IOLBF, 0);
	check_identities();
	check_copies();
	check_pools();
	check_managed_memory();
	check_reset(1);
	check_reset(0);
	return failures != 0;
}
