#include "cuda/state/lifetime.h"

#include <alloca.h>
#include <string.h>

#include "base/lock.h"
#include "cuda/state/context.h"

void *gc_created(struct gc_call *call, enum gc_kind kind, const void *handle)
{
	struct gc_object *draft = memset(alloca(gc_kinds[kind].size), 0, gc_kinds[kind].size);

	draft->entry.kind = kind;
	draft->context = gc_kinds[kind].has_context ? gc_root_of(gc_context_ask(call->thread)) : NULL;
	draft->created = gc_origin_of(call, !gc_kinds[kind].frequent);

	GC_LOCKED(GC_LOCK_STATE);
	return gc_object_add(handle, draft);
}

void gc_destroyed(struct gc_call *call, struct gc_ref doomed)
{
	struct gc_object *object = doomed.object;

	if (!object)
		return;

	struct gc_origin origin = gc_origin_of(call, !gc_kinds[doomed.kind].frequent);
	GC_LOCKED(GC_LOCK_STATE);
	if (object->entry.serial == doomed.serial)
		gc_object_kill(object, &origin);
}

void gc_handed_out(enum gc_kind kind, const void *handle)
{
	if (!handle || gc_object_find(kind, handle))
		return;

	GC_LOCKED(GC_LOCK_STATE);
	struct gc_object *stale = gc_object_peek(gc_key(kind, handle));
	if (stale && stale->entry.live_kind != kind)
		gc_object_forget(stale);
}
