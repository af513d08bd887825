#include "opencl/object.h"

#include <stdlib.h>

#include "base/lock.h"
#include "opencl/kernel.h"

const char *const gc_cl_kind_names[GC_CL_KIND_COUNT] = {
	[GC_KIND_cl_device_id] = "device", [GC_KIND_cl_context] = "context", [GC_KIND_cl_command_queue] = "queue",
	[GC_KIND_cl_program] = "program",  [GC_KIND_cl_kernel] = "kernel",   [GC_KIND_cl_mem] = "buffer",
	[GC_KIND_cl_sampler] = "sampler",  [GC_KIND_cl_event] = "event",
};

/* A kernel that still has this buffer as an argument can then tell that its details are gone. */
static void clear_serial(struct gc_handle_entry *entry)
{
	gc_store(entry->serial, 0);
}

struct gc_handle_table gc_cl_objects = { .map = GC_EMPTY_MAP, .on_recycle = clear_serial };

uint64_t gc_cl_buffer_losses;

struct gc_cl_object *gc_cl_object_at(const void *handle)
{
	return handle ? gc_handle_at(&gc_cl_objects, (uintptr_t)handle) : NULL;
}

static void free_details(const struct gc_cl_object *object)
{
	if (object->entry.kind == GC_KIND_cl_kernel)
		gc_cl_kernel_free(object->kernel);
	else if (object->entry.kind == GC_KIND_cl_device_id)
		free(object->device);
}

static void let_go(struct gc_cl_object *object, const struct gc_stack *stack);

static void end_if_unused(struct gc_cl_object *object, const struct gc_stack *stack)
{
	if (object->references > 0 || object->dependants)
		return;
	gc_store(object->entry.live_kind, GC_CL_KIND_NONE);
	if (object->entry.kind == GC_KIND_cl_mem || object->entry.kind == GC_KIND_cl_sampler)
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
		gc_handle_bury(&gc_cl_objects, &object->entry);
	else
		gc_handle_drop(&gc_cl_objects, &object->entry);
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
	gc_map_remove(&gc_cl_objects.map, &object->entry.node);
	if (object->entry.live_kind) {
		object->counted = false;
		object->references = 0;
		end_if_unused(object, NULL);
	} else if (object->entry.kind != GC_KIND_cl_mem) {
		/* A buffer stays, for the kernels that still have it as an argument. */
		gc_handle_drop(&gc_cl_objects, &object->entry);
	}
}

struct gc_cl_object *gc_cl_object_add(struct gc_cl_object *draft)
{
	GC_LOCKED(GC_LOCK_STATE);
	struct gc_cl_object *old = gc_cl_peek(draft->handle);
	bool same = old && old->entry.live_kind && old->entry.kind == draft->entry.kind;

	/* Another thread has adopted it first, or it is a device's default queue, which is created only once. */
	if (same &&
	    (!draft->counted || (old->entry.kind == GC_KIND_cl_command_queue && old->counted && old->references))) {
		old->references += draft->counted;
		free_details(draft);
		return old;
	}

	if (draft->parent && !draft->parent->entry.live_kind)
		draft->parent = NULL;

	struct gc_cl_object *object = gc_handle_new(&gc_cl_objects, &draft->entry, sizeof(*draft));
	if (object && object->parent)
		object->parent->dependants++;
	if (old)
		displace(old);
	if (!object) {
		free_details(draft);
		return NULL;
	}
	gc_map_insert(&gc_cl_objects.map, &object->entry.node, (uintptr_t)object->handle);
	return object;
}

void gc_cl_object_add_device(struct gc_cl_object *object, struct gc_cl_object *device)
{
	struct gc_cl_devices *devices = &object->devices;
	GC_LOCKED(GC_LOCK_STATE);

	for (size_t i = 0; i < devices->count; i++)
		if (devices->items[i] == device)
			return;
	if (!device || !device->entry.live_kind || !gc_reserve(&devices->items, devices->count, sizeof(void *)))
		return;
	devices->items[devices->count++] = device;
	device->dependants++;
}

void gc_cl_object_retain(struct gc_cl_object *object)
{
	GC_LOCKED(GC_LOCK_STATE);

	if (object && object->entry.live_kind)
		object->references++;
}

void gc_cl_object_release(struct gc_cl_object *object, const struct gc_stack *stack)
{
	GC_LOCKED(GC_LOCK_STATE);

	if (!object || !object->entry.live_kind)
		return;
	object->references -= object->references > 0;
	object->destroyed = stack;
	end_if_unused(object, stack);
}

void gc_cl_object_uncount(struct gc_cl_object *object)
{
	GC_LOCKED(GC_LOCK_STATE);

	if (object && object->entry.live_kind)
		object->counted = false;
}

struct gc_cl_object gc_cl_object_snapshot(const struct gc_cl_object *object)
{
	GC_LOCKED(GC_LOCK_STATE);

	return *object;
}
