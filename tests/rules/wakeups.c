/* Order that comes from outside CUDA. A signal can wake another thread before the call that enqueued it returns. */
#include <pthread.h>
#include <semaphore.h>

#include "harness/gpu.h"

static CUcontext context;
static CUstream producer;
static CUstream consumer;
static CUdeviceptr data;
static sem_t signalled;
static sem_t acted;

static void prepare(void)
{
	context = use_gpu(0);
	producer = new_stream(CU_STREAM_NON_BLOCKING);
	consumer = new_stream(CU_STREAM_NON_BLOCKING);
	data = allocate_on(producer, 1000);
	use_on(producer, data);
	sem_init(&signalled, 0, 0);
	sem_init(&acted, 0, 0);
}

/* The simulated driver runs this inside the call. The real one may not, and may make the other thread wait for it. */
static void wake(void *unused)
{
	sem_post(&signalled);
	if (!on_real_driver())
		sem_wait(&acted);
}

static void wake_from_callback(CUstream stream, CUresult status, void *unused)
{
	wake(NULL);
}

static void *free_when_woken(void *also_destroy)
{
	OK(cuCtxSetCurrent(context));
	sem_wait(&signalled);
	OK(cuMemFreeAsync(data, consumer));
	if (also_destroy)
		OK(cuStreamDestroy(producer));
	sem_post(&acted);
	return NULL;
}

static pthread_t start(void *(*work)(void *), void *argument)
{
	pthread_t thread;

	prepare();
	CHECK(pthread_create(&thread, NULL, work, argument) == 0);
	return thread;
}

EXPECT_SILENCE(host_function_wakes_a_thread_that_frees)
{
	pthread_t thread = start(free_when_woken, NULL);

	OK(cuLaunchHostFunc(producer, wake, NULL));
	pthread_join(thread, NULL);
}

EXPECT_SILENCE(callback_wakes_a_thread_that_destroys_the_stream)
{
	pthread_t thread = start(free_when_woken, &producer);

	OK(cuStreamAddCallback(producer, wake_from_callback, NULL, 0));
	pthread_join(thread, NULL);
}

EXPECT_WARNING(thread_woken_by_the_host_alone, "unordered-stream-access", "not ordered after its last use")
{
	pthread_t thread = start(free_when_woken, NULL);

	sem_post(&signalled);
	pthread_join(thread, NULL);
}

EXPECT_SILENCE(graphics_api_may_order_two_streams, .simulated_only = true)
{
	prepare();
	OK(cuGraphicsUnmapResources(0, NULL, producer));
	OK(cuMemFreeAsync(data, consumer));
}

#if CUDA_VERSION >= 13020
EXPECT_SILENCE(graphics_queue_orders_what_is_captured_for_it, .simulated_only = true)
{
	prepare();
	OK(cuStreamBeginCaptureToCig(consumer, NULL));
	use_on(consumer, data);
	OK(cuStreamEndCaptureToCig(consumer));
	OK(cuMemFreeAsync(data, producer));
}
#endif

static volatile uint32_t *flag;

static void *free_whenever_written(void *rounds)
{
	OK(cuCtxSetCurrent(context));
	for (uint32_t round = 1; round <= *(const uint32_t *)rounds; round++) {
		sem_wait(&signalled);
		while (*flag != round)
			sched_yield();
		OK(cuMemFreeAsync(data, consumer));
		sem_post(&acted);
	}
	return NULL;
}

/* The write cannot be made to pause inside its call, so the threads race for many rounds. */
EXPECT_SILENCE(written_value_wakes_a_thread_that_frees)
{
	uint32_t rounds = 2000;
	pthread_t thread = start(free_whenever_written, &rounds);

	OK(cuMemAllocHost((void **)&flag, sizeof(*flag)));
	*flag = 0;
	for (uint32_t round = 1; round <= rounds; round++) {
		data = allocate_on(producer, 1000);
		use_on(producer, data);
		sem_post(&signalled);
		OK(cuStreamWriteValue32(producer, (uintptr_t)flag, round, 0));
		sem_wait(&acted);
	}
	pthread_join(thread, NULL);
}
