#include "cuda/state/object.h"

#include "base/lock.h"
#include "base/memory.h"

enum { DEAD_KEPT_PER_KIND = 4096 };

struct gc_map gc_objects = GC_EMPTY_MAP;

static struct kind_state {
	struct gc_pool pool;
	struct gc_object_list dead; /* oldest first */
	size_t dead_count;
} kind_states[GC_KIND_COUNT];

static uint64_t last_serial;

static struct kind_state *state_of(enum gc_kind kind)
{
	struct kind_state *state = &kind_states[kind];

	if (!state->pool.size) {
		state->pool.size = gc_kinds[kind].size;
		TAILQ_INIT(&state->dead);
	}
	return state;
}

struct gc_object *gc_object_at(uintptr_t key)
{
	struct gc_object *object = gc_object_peek(key);

	if (object)
		return object;

	GC_LOCKED(GC_LOCK_STATE);
	return gc_object_peek(key);
}

uint64_t gc_objects_last_serial(void)
{
	return gc_load(last_serial);
}

void gc_object_pin(struct gc_object *object)
{
	object->pins++;
}

void gc_object_unpin(struct gc_object *object)
{
	if (--object->pins)
		return;
	if (gc_kinds[object->kind].on_recycle)
		gc_kinds[object->kind].on_recycle(object);
	gc_pool_give(&state_of(object->kind)->pool, object);
}

static void drop_dead(struct gc_object *object)
{
	struct kind_state *state = state_of(object->kind);

	TAILQ_REMOVE(&state->dead, object, link);
	state->dead_count--;
	gc_map_remove(&gc_objects, &object->node);
	gc_object_unpin(object);
}

void gc_object_kill(struct gc_object *object, const struct gc_origin *origin)
{
	struct kind_state *state = state_of(object->kind);

	if (!object->live_kind)
		return;
	gc_store(object->live_kind, GC_KIND_NONE);
	object->destroyed = *origin;
	while (!TAILQ_EMPTY(&object->children))
		gc_object_kill(TAILQ_FIRST(&object->children), origin);
	if (gc_kinds[object->kind].on_death)
		gc_kinds[object->kind].on_death(object);
	if (object->parent)
		TAILQ_REMOVE(&object->parent->children, object, link);
	object->parent = NULL;
	gc_store(object->context, NULL);
	TAILQ_INSERT_TAIL(&state->dead, object, link);
	if (++state->dead_count > DEAD_KEPT_PER_KIND)
		drop_dead(TAILQ_FIRST(&state->dead));
}

void gc_object_forget(struct gc_object *object)
{
	if (!object->node.key)
		return;
	gc_object_kill(object, &(struct gc_origin){ 0 });
	drop_dead(object);
}

void gc_objects_kill_in(const struct gc_context *context, uint64_t last, const struct gc_origin *origin)
{
	GC_AUTOFREE struct gc_object **doomed = NULL;
	size_t count = 0;

	/* Collected first, since a death can take other records out of the table. */
	GC_FOREACH_OBJECT(object) {
		if (object->context == context && object->serial <= last &&
		    gc_reserve(&doomed, count, sizeof(void *))) {
			gc_object_pin(object);
			doomed[count++] = object;
		}
	}
	for (size_t i = 0; i < count; i++) {
		gc_object_kill(doomed[i], origin);
		gc_object_unpin(doomed[i]);
	}
}

void *gc_object_add(const void *handle, struct gc_object *draft)
{
	const struct gc_kind_info *kind = &gc_kinds[draft->kind];
	uintptr_t key = gc_key(draft->kind, handle);
	struct gc_object *object = gc_object_peek(key);

	if (object)
		gc_object_forget(object);
	draft->live_kind = draft->kind;
	draft->pins = 1;
	draft->serial = last_serial + 1;
	object = handle ? gc_pool_take(&state_of(draft->kind)->pool, draft) : NULL;
	if (!object) {
		if (kind->on_recycle)
			kind->on_recycle(draft);
		return NULL;
	}
	if (kind->on_birth)
		kind->on_birth(object);
	gc_store(last_serial, object->serial);
	TAILQ_INIT(&object->children);
	if (!gc_map_insert(&gc_objects, &object->node, key)) {
		gc_object_unpin(object);
		return NULL;
	}
	if (object->parent && object->parent->live_kind)
		TAILQ_INSERT_TAIL(&object->parent->children, object, link);
	else
		object->parent = NULL;
	return object;
}

void *gc_object_adopt(const void *handle, struct gc_object *draft)
{
	struct gc_object *object = gc_object_peek(gc_key(draft->kind, handle));

	if (!object || object->live_kind != draft->kind)
		return gc_object_add(handle, draft);
	if (gc_kinds[draft->kind].on_recycle)
		gc_kinds[draft->kind].on_recycle(draft);
	return object;
}
