/* The births and deaths that the generated wrappers record by themselves; see policy.txt. */
#pragma once

#include "cuda/state/object.h"

/*
 * One particular object. A destroying call takes this before it goes to the driver, because afterwards another thread
 * may already have been given the same address.
 */
struct gc_ref {
	struct gc_object *object;
	uint64_t serial;
	enum gc_kind kind;
};

GC_INLINE struct gc_ref gc_ref_to(enum gc_kind kind, const void *handle)
{
	struct gc_object *object = gc_object_find(kind, handle);

	return (struct gc_ref){ object, object ? object->entry.serial : 0, kind };
}

/* The rest of the kind's record starts as zeros. */
void *gc_created(struct gc_call *call, enum gc_kind kind, const void *handle);
void gc_destroyed(struct gc_call *call, struct gc_ref doomed);
/* A query returned this handle, so it is alive whatever had the address before. */
void gc_handed_out(enum gc_kind kind, const void *handle);
