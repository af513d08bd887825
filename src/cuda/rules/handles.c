#include "cuda/rules/handles.h"

#include "base/demangle.h"
#include "base/lock.h"
#include "base/memory.h"
#include "base/text.h"
#include "cuda/callers.h"
#include "cuda/state/function.h"
#include "cuda/state/lifetime.h"
#include "launch/common-rules.h"
#include "preload/process.h"

static const char *article(enum gc_kind kind)
{
	return gc_kinds[kind].name[0] == 'a' || gc_kinds[kind].name[0] == 'e' ? "an" : "a";
}

static void report_null(struct gc_check *check, enum gc_kind kind, const char *name)
{
	struct gc_finding *finding = gc_find(check, &gc_rule_invalid_handle);

	if (!finding)
		return;
	gc_say(finding, "%s is %s, not %s %s", name, kind == GC_KIND_CUstream ? "NULL or a default stream" : "NULL",
	       kind == GC_KIND_CUstream ? "a created" : article(kind), gc_kinds[kind].name);
	gc_submit(finding);
}

static void report_wrong_kind(struct gc_check *check, const struct gc_object *object, enum gc_kind kind,
			      const char *name)
{
	struct gc_finding *finding = gc_find_at_most(check, &gc_rule_invalid_handle, gc_history_ceiling());

	if (!finding)
		return;
	gc_say(finding, "%s should be %s %s but is %s %s, from %s", name, article(kind), gc_kinds[kind].name,
	       article(object->entry.kind), gc_kinds[object->entry.kind].name, gc_origin_api(&object->created));
	gc_relate(finding, object->created.stack, "the %s was created here", gc_kinds[object->entry.kind].name);
	gc_submit(finding);
}

/* A dead record can be reused at any moment, and its name freed. */
static char *copy_dead(const struct gc_object *object, struct gc_object *copy)
{
	GC_LOCKED(GC_LOCK_STATE);
	*copy = *object;
	if (object->entry.kind == GC_KIND_CUstream)
		return gc_strdup(((const struct gc_stream *)object)->name);
	return gc_is_function(object->entry.kind) ? gc_strdup(((const struct gc_function *)object)->name) : NULL;
}

void gc_report_dead(struct gc_check *check, const struct gc_object *object, const char *what)
{
	struct gc_object dead;
	GC_AUTOFREE char *name = copy_dead(object, &dead);
	const char *kind = gc_kinds[dead.entry.kind].name;

	if (gc_process_exiting()) {
		check->explained = true;
		return;
	}

	struct gc_finding *finding = gc_find_at_most(check, &gc_rule_use_after_destroy, gc_history_ceiling());
	if (!finding)
		return;

	GC_AUTOFREE char *readable = gc_readable_name(name);
	if (readable)
		gc_say(finding, "%s the %s %s, which", what, kind, readable);
	else
		gc_say(finding, "%s %s %s that", what, article(dead.entry.kind), kind);
	gc_say(finding, " was destroyed by %s", gc_origin_api(&dead.destroyed));
	if (!dead.destroyed.stack)
		gc_say(finding, " (GPUCHECK_ORIGINS=full shows where)");
	gc_relate(finding, dead.destroyed.stack, "the %s was destroyed here", kind);
	gc_relate(finding, dead.created.stack, "the %s was %s here", kind,
		  gc_is_function(dead.entry.kind) ? "obtained" : "created");
	gc_submit(finding);
}

/* NVIDIA's libraries make some handles through private calls, at addresses that others had before. */
static bool reborn_unseen(const struct gc_call *call, const struct gc_object *dead, const void *handle)
{
	/* The driver refuses a dead function, but can crash on a dead kernel. */
	if (dead->entry.kind == GC_KIND_CUkernel && dead->created.api && !gc_made_by_nvidia_library(gc_stack_here()))
		return false;
	if (gc_is_function(dead->entry.kind))
		return gc_function_ask(handle);
	if (dead->entry.kind == GC_KIND_CUcontext)
		return gc_context_get((CUcontext)handle);
	if (!dead->created.api || !dead->destroyed.api)
		return true;
	return (dead->entry.kind == GC_KIND_CUmodule || dead->entry.kind == GC_KIND_CUlibrary) &&
	       (gc_is_nvidia_library(call->caller) || gc_is_runtime(call->caller));
}

/* The driver answers these with an error, which programs use to ask whether the object still exists. */
static bool may_be_probed(const struct gc_call *call, enum gc_kind kind)
{
	return call->api->probe && (kind == GC_KIND_CUcontext || gc_is_function(kind));
}

static bool dead_is_usable(struct gc_call *call, const struct gc_object *dead, const void *handle, const char *name)
{
	if (may_be_probed(call, dead->entry.kind))
		return false;
	/* Whether it may still be destroyed depends on the driver, so that call's hook goes by the result. */
	if (dead->entry.kind == GC_KIND_CUstream && (call->api->destroys || call->api->probe) &&
	    gc_detached_stream((CUstream)handle))
		return false;
	if (reborn_unseen(call, dead, handle)) {
		if (!gc_is_function(dead->entry.kind))
			gc_handed_out(dead->entry.kind, handle);
		return true;
	}

	GC_AUTOFREE char *what = gc_format("%s is", name);
	gc_report_dead(&call->check, dead, what ? what : name);
	return false;
}

bool gc_usable(struct gc_call *call, enum gc_kind kind, const void *handle, const char *name)
{
	if (kind == GC_KIND_CUstream ? gc_is_default_stream(handle) : !handle) {
		bool allowed = gc_is_default(call->api, kind, handle);

		if (!allowed && !call->api->probe && !gc_process_exiting())
			report_null(&call->check, kind, name);
		return allowed;
	}

	const struct gc_object *object = gc_object_at(gc_key(kind, handle));
	if (!object)
		return true;
	/* Most calls that take a CUfunction also take a CUkernel, and the rest refuse it cleanly. */
	if (object->entry.kind == kind || (gc_is_function(object->entry.kind) && gc_is_function(kind)))
		return object->entry.live_kind || dead_is_usable(call, object, handle, name);
	if (!object->entry.live_kind || !object->created.api)
		return true;
	if (!may_be_probed(call, kind))
		report_wrong_kind(&call->check, object, kind, name);
	return false;
}
