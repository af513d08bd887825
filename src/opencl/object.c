#include "opencl/object.h"

#include <stdlib.h>

#include "base/lock.h"
#include "opencl/kernel.h"

enum { DEAD_KEPT_PER_KIND = 4096 };

const char *const gc_cl_kind_names[GC_CL_KIND_COUNT] = {
	[GC_KIND_cl_device_id] = "device", [GC_KIND_cl_context] = "context", [GC_KIND_cl_command_queue] = "queue",
	[GC_KIND_cl_program] = "program",  [GC_KIND_cl_kernel] = "kernel",   [GC_KIND_cl_mem] = "buffer",
	[GC_KIND_cl_sampler] = "sampler",  [GC_KIND_cl_event] = "event",
};

struct gc_map gc_cl_objects = GC_EMPTY_MAP;

uint64_t gc_cl_buffer_losses;

static struct gc_pool records = { .size = sizeof(struct gc_cl_object) };
static uint64_t last_serial;

static struct graveyard {
	TAILQ_HEAD(, gc_cl_object) oldest_first;
	size_t count;
} graveyards[GC_CL_KIND_COUNT];

struct gc_cl_object *gc_cl_object_at(const void *handle)
{
	struct gc_cl_object *object = gc_cl_peek(handle);

	if (object || !handle)
		return object;

	GC_LOCKED(GC_LOCK_STATE);
	return gc_cl_peek(handle);
}

static void free_details(const struct gc_cl_object *object)
{
	if (object->kind == GC_KIND_cl_kernel)
		gc_cl_kernel_free(object->kernel);
	else if (object->kind == GC_KIND_cl_device_id)
		free(object->device);
}

static void recycle(struct gc_cl_object *object)
{
	if (object->node.key)
		gc_map_remove(&gc_cl_objects, &object->node);
	gc_store(object->serial, 0);
	gc_pool_give(&records, object);
}

static void exhume(struct gc_cl_object *object)
{
	TAILQ_REMOVE(&graveyards[object->kind].oldest_first, object, link);
	graveyards[object->kind].count--;
	recycle(object);
}

static void bury(struct gc_cl_object *object)
{
	struct graveyard *graveyard = &graveyards[object->kind];

	if (!graveyard->count++)
		TAILQ_INIT(&graveyard->oldest_first);
	TAILQ_INSERT_TAIL(&graveyard->oldest_first, object, link);
	if (graveyard->count > DEAD_KEPT_PER_KIND)
		exhume(TAILQ_FIRST(&graveyard->oldest_first));
}

static void let_go(struct gc_cl_object *object, const struct gc_stack *stack);

static void end_if_unused(struct gc_cl_object *object, const struct gc_stack *stack)
{
	if (object->references > 0 || object->dependants)
		return;
	gc_store(object->live, false);
	if (object->kind == GC_KIND_cl_mem || object->kind == GC_KIND_cl_sampler)
		gc_store(gc_cl_buffer_losses, gc_cl_buffer_losses + 1);
	/* Its own last release says more than that of an event which happened to outlast it. */
	if (!object->destroyed)
		object->destroyed = stack;
	for (size_t i = 0; i < object->devices.count; i++)
		let_go(object->devices.items[i], stack);
	free(object->devices.items);
	free_details(object);
	let_go(object->parent, stack);
	if (object->counted)
		bury(object);
	else
		recycle(object);
}

static void let_go(struct gc_cl_object *object, const struct gc_stack *stack)
{
	if (!object)
		return;
	object->dependants--;
	end_if_unused(object, stack);
}

static void displace(struct gc_cl_object *object)
{
	gc_map_remove(&gc_cl_objects, &object->node);
	if (object->live) {
		object->counted = false;
		object->references = 0;
		end_if_unused(object, NULL);
	} else if (object->kind != GC_KIND_cl_mem) {
		/* A buffer stays, for the kernels that still have it as an argument. */
		exhume(object);
	}
}

struct gc_cl_object *gc_cl_object_add(struct gc_cl_object *draft)
{
	GC_LOCKED(GC_LOCK_STATE);
	struct gc_cl_object *old = gc_cl_peek(draft->handle);
	bool same = old && old->live && old->kind == draft->kind;

	/* Another thread has adopted it first, or it is a device's default queue, which is created only once. */
	if (same && (!draft->counted || (old->kind == GC_KIND_cl_command_queue && old->counted && old->references))) {
		old->references += draft->counted;
		free_details(draft);
		return old;
	}

	draft->live = true;
	draft->serial = ++last_serial;
	if (draft->parent && !draft->parent->live)
		draft->parent = NULL;

	struct gc_cl_object *object = gc_pool_take(&records, draft);
	if (object && object->parent)
		object->parent->dependants++;
	if (old)
		displace(old);
	if (!object) {
		free_details(draft);
		return NULL;
	}
	gc_map_insert(&gc_cl_objects, &object->node, (uintptr_t)object->handle);
	return object;
}

void gc_cl_object_add_device(struct gc_cl_object *object, struct gc_cl_object *device)
{
	struct gc_cl_devices *devices = &object->devices;
	GC_LOCKED(GC_LOCK_STATE);

	for (size_t i = 0; i < devices->count; i++)
		if (devices->items[i] == device)
			return;
	if (!device || !device->live || !gc_reserve(&devices->items, devices->count, sizeof(void *)))
		return;
	devices->items[devices->count++] = device;
	device->dependants++;
}

void gc_cl_object_retain(struct gc_cl_object *object)
{
	GC_LOCKED(GC_LOCK_STATE);

	if (object && object->live)
		object->references++;
}

void gc_cl_object_release(struct gc_cl_object *object, const struct gc_stack *stack)
{
	GC_LOCKED(GC_LOCK_STATE);

	if (!object || !object->live)
		return;
	object->references -= object->references > 0;
	object->destroyed = stack;
	end_if_unused(object, stack);
}

void gc_cl_object_uncount(struct gc_cl_object *object)
{
	GC_LOCKED(GC_LOCK_STATE);

	if (object && object->live)
		object->counted = false;
}

struct gc_cl_object gc_cl_object_snapshot(const struct gc_cl_object *object)
{
	GC_LOCKED(GC_LOCK_STATE);

	return *object;
}
