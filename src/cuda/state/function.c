#include "cuda/state/function.h"

#include <stdlib.h>
#include <string.h>

#include "base/lock.h"

/* NULL if the handle is not of this kind, which is the only way to tell the two apart. */
static const char *ask_name(enum gc_kind kind, const void *handle)
{
	const char *name = NULL;
	CUresult result = kind == GC_KIND_CUkernel ? GC_DRIVER(cuKernelGetName)(&name, (CUkernel)handle) :
						     GC_DRIVER(cuFuncGetName)(&name, (CUfunction)handle);

	return result == CUDA_SUCCESS ? name : NULL;
}

/*
 * The live record at the handle, unless that is of a function whose end another thread has yet to record. One function
 * can be reached through a module and through a kernel, but not through two modules. Under GC_LOCK_STATE.
 */
static struct gc_function *recorded(const void *handle, const struct gc_object *draft, const char *name)
{
	struct gc_function *known = (struct gc_function *)gc_object_peek((uintptr_t)handle);

	if (!known || known->object.entry.live_kind != draft->entry.kind)
		return NULL;

	const struct gc_object *parent = known->object.parent;
	bool moved =
		parent && draft->parent && parent != draft->parent && parent->entry.kind == draft->parent->entry.kind;
	bool renamed = name && known->name && strcmp(known->name, name) != 0;
	return moved || renamed || (draft->context && known->object.context != draft->context) ? NULL : known;
}

static struct gc_function *record(struct gc_call *call, const void *handle, struct gc_object draft, const char *name)
{
	if (!name)
		name = ask_name(draft.entry.kind, handle);
	gc_lock(GC_LOCK_STATE);
	struct gc_function *known = recorded(handle, &draft, name);
	gc_unlock(GC_LOCK_STATE);
	if (known)
		return known;
	if (call)
		draft.created = gc_origin_of(call, true);

	GC_LOCKED(GC_LOCK_STATE);
	if ((known = recorded(handle, &draft, name)))
		return known;
	return gc_object_add(handle, &(struct gc_function){ .object = draft, .name = gc_strdup(name) }.object);
}

struct gc_function *gc_function_obtained(struct gc_call *call, enum gc_kind kind, const void *handle,
					 struct gc_object *parent, const char *name)
{
	struct gc_object draft = { .entry.kind = kind, .context = parent ? parent->context : NULL, .parent = parent };

	return record(call, handle, draft, name);
}

struct gc_function *gc_kernel_instantiated(struct gc_call *call, CUfunction handle, struct gc_function *kernel,
					   struct gc_context *context)
{
	struct gc_object draft = {
		.entry.kind = GC_KIND_CUfunction,
		.context = context->root,
		.parent = &kernel->object,
		.created = kernel->object.created,
	};
	struct gc_function *function = record(call, handle, draft, kernel->name);

	if (function) {
		gc_store(function->kernel, kernel);
		gc_store(kernel->instances[context->device->ordinal % GC_INSTANCE_SLOTS], function);
	}
	return function;
}

/* A driver before 12.3 names nothing, but still tells a function from anything else. */
static bool is_nameless_function(const void *handle)
{
	CUmodule module;

	return !gc_load(gc_driver.exported[GC_API_cuFuncGetName]) && !gc_object_find(GC_KIND_CUkernel, handle) &&
	       GC_DRIVER(cuFuncGetModule)(&module, (CUfunction)handle) == CUDA_SUCCESS;
}

struct gc_function *gc_function_ask(const void *handle)
{
	const char *name = gc_object_find(GC_KIND_CUkernel, handle) ? NULL : ask_name(GC_KIND_CUfunction, handle);
	CUmodule module = NULL;
	CUlibrary library = NULL;

	if (name || is_nameless_function(handle)) {
		GC_DRIVER(cuFuncGetModule)(&module, (CUfunction)handle);
		return gc_function_obtained(NULL, GC_KIND_CUfunction, handle, gc_object_find(GC_KIND_CUmodule, module),
					    name);
	}
	if (!(name = ask_name(GC_KIND_CUkernel, handle)))
		return NULL;
	GC_DRIVER(cuKernelGetLibrary)(&library, (CUkernel)handle);
	return gc_function_obtained(NULL, GC_KIND_CUkernel, handle, gc_object_find(GC_KIND_CUlibrary, library), name);
}

struct gc_function *gc_function_get(const void *handle)
{
	struct gc_object *object = handle ? gc_object_at((uintptr_t)handle) : NULL;

	if (!object)
		return handle ? gc_function_ask(handle) : NULL;
	if (!gc_is_function(object->entry.live_kind))
		return NULL;
	return (struct gc_function *)object;
}

struct gc_function *gc_kernel_ask_instance(struct gc_function *kernel, struct gc_context *context)
{
	CUfunction handle;
	bool pushed = gc_context_visit(context);
	CUresult result = GC_DRIVER(cuKernelGetFunction)(&handle, gc_handle_of(&kernel->object));

	gc_context_leave(pushed);
	return result == CUDA_SUCCESS ? gc_kernel_instantiated(NULL, handle, kernel, context) : NULL;
}

/* Libraries set the same attributes before every launch, and asking the driver afresh takes a microsecond. */
static bool would_change(const struct gc_kernel_facts *facts, CUfunction_attribute attribute, int value)
{
	if (attribute == GC_FUNCTION_SHARED_MODE)
		return gc_load(facts->shared_mode) != value;
	switch (attribute) {
	case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
	case CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
		return false;
	case CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED:
		return gc_load(facts->large_clusters) != !!value;
	default:
		return true;
	}
}

void gc_function_changed(struct gc_function *function, CUfunction_attribute attribute, int value)
{
	if (function->object.entry.kind == GC_KIND_CUfunction) {
		if (would_change(&function->facts, attribute, value))
			gc_store(function->is_described, false);
		return;
	}
	for (size_t i = 0; i < GC_INSTANCE_SLOTS; i++) {
		struct gc_function *instance = gc_load(function->instances[i]);

		if (instance && would_change(&instance->facts, attribute, value))
			gc_store(instance->is_described, false);
	}
}

static struct gc_opt_in *opt_in_on(const struct gc_function *function, const struct gc_device *device)
{
	struct gc_opt_in *opt_in = gc_load(function->opt_ins);

	while (opt_in && opt_in->device != device)
		opt_in = opt_in->next;
	return opt_in;
}

/* A function's own opt-in overrides its kernel's, and a mode overrides both. Under GC_LOCK_STATE. */
static void set_limit(struct gc_function *function, const struct gc_device *device, unsigned bytes)
{
	if (function->object.entry.kind == GC_KIND_CUkernel) {
		struct gc_function *instance = device ? function->instances[device->ordinal % GC_INSTANCE_SLOTS] : NULL;

		if (!instance || instance->kernel != function || instance->object.context->device != device ||
		    instance->opt_ins)
			return;
		function = instance;
	}
	if (!function->facts.shared_mode)
		gc_store(function->facts.limits.max_dynamic_shared, bytes);
}

void gc_function_opted_in(struct gc_call *call, struct gc_function *function, const struct gc_device *device,
			  unsigned bytes)
{
	struct gc_opt_in *opt_in = opt_in_on(function, device);

	/* Many libraries opt in again before every launch. */
	if (opt_in && gc_load(opt_in->bytes) == bytes)
		return;

	struct gc_origin origin = gc_origin_of(call, true);
	GC_LOCKED(GC_LOCK_STATE);
	if (!(opt_in = opt_in_on(function, device))) {
		if (!(opt_in = gc_zalloc(sizeof(*opt_in))))
			return;
		*opt_in = (struct gc_opt_in){ .next = function->opt_ins, .device = device };
		gc_store(function->opt_ins, opt_in);
	}
	gc_store(opt_in->bytes, bytes);
	opt_in->origin = origin;
	set_limit(function, device, bytes);
}

void gc_function_on_recycle(struct gc_object *object)
{
	struct gc_function *function = (struct gc_function *)object;

	for (struct gc_opt_in *opt_in = function->opt_ins, *next; opt_in; opt_in = next) {
		next = opt_in->next;
		free(opt_in);
	}
	if (object->entry.kind == GC_KIND_CUfunction)
		gc_signature_free(function->signature);
	free(function->name);
	function->name = NULL;
}

void gc_function_on_death(struct gc_object *object)
{
	gc_store(((struct gc_function *)object)->kernel, NULL);
	gc_watches_alert(&((struct gc_function *)object)->watches);
}
