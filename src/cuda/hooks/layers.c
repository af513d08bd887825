#include <pthread.h>

#include "cuda/devices/layer.h"
#include "cuda/guard/guard.h"
#include "cuda/pytorch/red-zones.h"
#include "preload/process.h"

/* The one that is nearest to the driver comes first. */
static const struct gc_layer *const all_layers[] = { &gc_devices_layer, &gc_guard_layer, &gc_pytorch_guard_layer };

static const struct gc_layer *layers[GC_COUNT(all_layers) + 1];

static void choose_layers(void)
{
	size_t count = 0;

	gc_process_start();
	for (size_t i = 0; i < GC_COUNT(all_layers); i++)
		if (all_layers[i]->start())
			layers[count++] = all_layers[i];
}

/* Another library's constructor may call the driver before this one has run. */
__attribute__((constructor)) static void start(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, choose_layers);
}

void *const *gc_apply_layers(void *const *table)
{
	static void *changed[GC_COUNT(all_layers)][GC_API_COUNT];

	start();
	for (size_t level = 0; layers[level]; table = changed[level++]) {
		for (size_t i = 0; i < GC_API_COUNT; i++) {
			void *target = gc_load(table[i]);
			void *replacement = layers[level]->replacements[i];

			gc_store(layers[level]->beneath[i], target);
			gc_store(changed[level][i], replacement ? replacement : target);
		}
	}
	return table;
}

void *gc_front_of(const struct gc_entry *entry)
{
	size_t index = entry - gc_driver.entries;
	void *front = entry->wrapper;

	start();
	for (size_t level = 0; layers[level]; level++)
		if (layers[level]->fronts && layers[level]->fronts[index])
			front = layers[level]->fronts[index];
	return front;
}
