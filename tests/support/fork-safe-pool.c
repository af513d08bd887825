/* A library that holds its lock over a fork, and calls the driver under that lock and from its fork handlers. */
#include "support/fork-safe-pool.h"

#include <pthread.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void lock(void)
{
	int count;

	pthread_mutex_lock(&mutex);
	cuDeviceGetCount(&count);
}

static void unlock(void)
{
	pthread_mutex_unlock(&mutex);
}

__attribute__((constructor)) static void start(void)
{
	pthread_atfork(lock, unlock, unlock);
}

CUresult pool_cycle(void)
{
	CUdeviceptr address;

	lock();

	CUresult result = cuMemAlloc(&address, 64);
	if (result == CUDA_SUCCESS)
		result = cuMemFree(address);
	unlock();
	return result;
}
