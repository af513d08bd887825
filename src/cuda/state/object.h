/*
 * The records of the driver's handles, all in one table, so that a handle of the wrong kind is recognized.
 *
 * A dead record stays until its address is reused or enough others of its kind have died. Records come from pools, so
 * a reader needs no lock; what they point to on the heap is safe for as long as the program may use the handle.
 */
#pragma once

#include <sys/queue.h>

#include "base/map.h"
#include "cuda/state/origin.h"

/* The wrapper generator reads these names: it checks each parameter of such a type. */
enum gc_kind {
	GC_KIND_NONE,
	GC_KIND_CUcontext,
	GC_KIND_CUgreenCtx,
	GC_KIND_CUstream,
	GC_KIND_CUevent,
	GC_KIND_CUmodule,
	GC_KIND_CUlibrary,
	GC_KIND_CUfunction,
	GC_KIND_CUkernel,
	GC_KIND_CUgraph,
	GC_KIND_CUgraphExec,
	GC_KIND_CUmemoryPool,
	GC_KIND_CUarray,
	GC_KIND_CUmipmappedArray,
	GC_KIND_CUlinkState,
	GC_KIND_CUexternalMemory,
	GC_KIND_CUexternalSemaphore,
	GC_KIND_NODE, /* not checked as a parameter, since most nodes are made unseen */
	GC_KIND_COUNT,
};

TAILQ_HEAD(gc_object_list, gc_object);

/* The first member of each kind's record. */
struct gc_object {
	struct gc_map_node node;
	uint8_t live_kind; /* GC_KIND_NONE once it is dead */
	uint8_t kind;
	uint32_t pins;
	uint64_t serial; /* tells apart the objects that have had this record, and orders their creation */
	/* It dies with either of these, and then they are NULL. */
	struct gc_context *context;
	struct gc_object *parent;
	struct gc_object_list children;
	TAILQ_ENTRY(gc_object) link; /* among its parent's children, or the dead of its kind */
	struct gc_origin created;
	struct gc_origin destroyed;
};

struct gc_kind_info {
	const char *name;
	size_t size;
	bool has_context; /* it belongs to the context that was current at its creation */
	bool frequent;	  /* made and destroyed too often to keep stacks for */
	/* These run under GC_LOCK_STATE, and may be NULL. */
	void (*on_birth)(struct gc_object *object); /* before any other thread can find it */
	void (*on_death)(struct gc_object *object);
	void (*on_recycle)(struct gc_object *object);
};

extern const struct gc_kind_info gc_kinds[GC_KIND_COUNT];
extern struct gc_map gc_objects;

static inline bool gc_is_function(enum gc_kind kind)
{
	return kind == GC_KIND_CUfunction || kind == GC_KIND_CUkernel;
}

/* Handles are aligned, which leaves keys beside each one for records that may share its address. */
GC_INLINE uintptr_t gc_key(enum gc_kind kind, const void *handle)
{
	return (uintptr_t)handle + (kind == GC_KIND_CUgreenCtx || kind == GC_KIND_NODE);
}

static inline void *gc_handle_of(const struct gc_object *object)
{
	return (void *)(object->node.key - gc_key(object->kind, NULL));
}

/* The record at `key`, of any kind, live or dead. It may miss one while another thread changes the table. */
GC_INLINE struct gc_object *gc_object_peek(uintptr_t key)
{
	return (struct gc_object *)gc_map_find(&gc_objects, key);
}

/* The same, but sure. Takes GC_LOCK_STATE on a miss. */
struct gc_object *gc_object_at(uintptr_t key);

/* The live record of this kind, or NULL. Takes GC_LOCK_STATE on a miss. */
GC_INLINE void *gc_object_find(enum gc_kind kind, const void *handle)
{
	struct gc_object *object = gc_object_peek(gc_key(kind, handle));

	if (gc_unlikely(!object) && handle)
		object = gc_object_at(gc_key(kind, handle));
	return object && gc_peek(object->live_kind) == kind ? object : NULL;
}

/* The rest need GC_LOCK_STATE held. */

/*
 * Records a copy of `draft`, a whole record of its kind, in place of whatever had that handle. Returns the record, or
 * NULL for lack of memory.
 */
void *gc_object_add(const void *handle, struct gc_object *draft);
/* The live record of the draft's kind if there is one, or else as gc_object_add. */
void *gc_object_adopt(const void *handle, struct gc_object *draft);
/* Marks it and its children dead. */
void gc_object_kill(struct gc_object *object, const struct gc_origin *origin);
/* Drops it from the table, live or dead. */
void gc_object_forget(struct gc_object *object);
/* Kills what was made in `context` up to the object with this serial. */
void gc_objects_kill_in(const struct gc_context *context, uint64_t last_serial, const struct gc_origin *origin);
/* The newest object's serial. Needs no lock. */
uint64_t gc_objects_last_serial(void);

/* A pinned record is not reused, even after it has left the table. */
void gc_object_pin(struct gc_object *object);
void gc_object_unpin(struct gc_object *object);

#define GC_FOREACH_OBJECT(object)                                                                   \
	for (struct gc_object *object = (struct gc_object *)gc_map_next(&gc_objects, NULL); object; \
	     (object) = (struct gc_object *)gc_map_next(&gc_objects, &(object)->node))
