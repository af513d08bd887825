#include <stdlib.h>
#include <string.h>

#include "sim/sim.h"

static struct sim_object *all[SIM_KIND_COUNT];
static struct sim_object *free_lists[SIM_KIND_COUNT];

void *sim_allocate(size_t size)
{
	void *memory = calloc(1, size ? size : 1);

	if (!memory)
		abort();
	return memory;
}

void *sim_new(enum sim_kind kind, size_t size, struct sim_context *context, struct sim_object *parent)
{
	struct sim_object *object = free_lists[kind];
	struct sim_object *next = object ? object->next_of_kind : all[kind];

	if (object) {
		free_lists[kind] = object->next_free;
		memset(object, 0, size);
	} else {
		object = all[kind] = sim_allocate(size);
	}
	*object = (struct sim_object){
		.kind = kind, .alive = true, .next_of_kind = next, .context = context, .parent = parent
	};
	if (parent)
		parent->has_children = true;
	return object;
}

void *sim_get(enum sim_kind kind, const void *handle)
{
	struct sim_object *object = (struct sim_object *)handle;

	return object && object->kind == kind && object->alive ? object : NULL;
}

void *sim_next(enum sim_kind kind, const void *after)
{
	struct sim_object *object = after ? ((const struct sim_object *)after)->next_of_kind : all[kind];

	while (object && !object->alive)
		object = object->next_of_kind;
	return object;
}

static void delete_owned_by(const void *owner)
{
	for (enum sim_kind kind = 0; kind < SIM_KIND_COUNT; kind++)
		SIM_FOREACH(struct sim_object, object, kind)
			if (object->parent == owner || (const void *)object->context == owner)
				sim_delete(object);
}

void sim_delete(struct sim_object *object)
{
	object->alive = false;
	if (object->has_children)
		delete_owned_by(object);
	if (object->release)
		object->release(object);
	object->next_free = free_lists[object->kind];
	free_lists[object->kind] = object;
}

void sim_delete_all_in(const struct sim_context *context)
{
	delete_owned_by(context);
}
