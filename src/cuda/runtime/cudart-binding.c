#include "cuda/runtime/cudart-binding.h"
#include "base/keep-errno.h"

#include <dlfcn.h>
#include <stdio.h>

#include "base/lock.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/module.h"
#include "base/stack.h"
#include "cuda/callers.h"
#include "preload/dlsym.h"

enum { OLDEST_CUDART = 11, NEWEST_CUDART = 30 };

struct binding {
	struct gc_map_node node;
	uint64_t generation;
	void *target;
};

static struct gc_map bindings = GC_EMPTY_MAP;
static uint64_t generation = 1;

/* After this, other code that was linked to another cudart may be loaded at the same addresses. */
GC_EXPORT int dlclose(void *handle)
{
	static __typeof__(&dlclose) _Atomic next;

	if (!next)
		next = gc_libc_dlsym(RTLD_NEXT, "dlclose");

	uint64_t unloads = gc_module_unloads();
	int result = next(handle);
	if (gc_module_unloads() != unloads)
		__atomic_add_fetch(&generation, 1, __ATOMIC_RELEASE);
	return result;
}

/* The global scope comes before a module's own dependencies, but only a cudart of the same major version matches. */
static void *prefer_global(void *handle, const char *name, void *own)
{
	for (int major = OLDEST_CUDART; major <= NEWEST_CUDART; major++) {
		char version[32];

		snprintf(version, sizeof(version), major == 11 ? "libcudart.so.%d.0" : "libcudart.so.%d", major);
		if (dlvsym(handle, name, version) != own)
			continue;

		void *global = dlvsym(RTLD_NEXT, name, version);
		return global ? global : own;
	}
	return own;
}

static void *linked_by(uintptr_t address, const char *name)
{
	void *handle = gc_module_open(address);
	void *own = handle ? gc_libc_dlsym(handle, name) : NULL;

	own = own && !gc_is_own_code((uintptr_t)own) ? prefer_global(handle, name, own) : NULL;
	if (handle)
		dlclose(handle);
	return own;
}

/* For code that relies on a library that was opened along with it. */
static void *in_any_cudart(const char *name)
{
	return linked_by(gc_module_find((const char *const[]){ "libcudart*.so*", NULL }), name);
}

void *gc_cudart_symbol(const char *name, const void *function, uintptr_t caller)
{
	void *next = gc_libc_dlsym(RTLD_NEXT, name);
	/* Another preload comes before every cudart. */
	void *symbol = next && !gc_is_shared_runtime((uintptr_t)next) ? next : NULL;

	/* The kernel's stub first: after a tail call, the return address is in some other module. */
	if (!symbol)
		symbol = linked_by((uintptr_t)function, name);
	if (!symbol)
		symbol = linked_by(caller, name);
	if (!symbol)
		symbol = next ? next : in_any_cudart(name);
	dlerror();
	return symbol;
}

GC_COLD static void *bind(uintptr_t key, const char *name, const void *function, uintptr_t caller)
{
	GC_KEEP_ERRNO;
	uint64_t now = gc_load(generation);
	void *target = gc_cudart_symbol(name, function, caller);
	GC_LOCKED(GC_LOCK_STATE);
	struct binding *binding = (struct binding *)gc_map_find(&bindings, key);

	if (!binding && (binding = gc_zalloc(sizeof(*binding))))
		gc_map_insert(&bindings, &binding->node, key);
	if (binding && target) {
		gc_store(binding->target, target);
		gc_store(binding->generation, now);
	}
	return target;
}

void *gc_cudart_target(const char *name, const void *function, uintptr_t caller)
{
	uintptr_t key = ((caller * GC_HASH_MULTIPLIER ^ (uintptr_t)name) * GC_HASH_MULTIPLIER ^ (uintptr_t)function) |
			UINT64_C(1) << 63;
	const struct binding *binding = (const struct binding *)gc_map_find(&bindings, key);

	if (gc_likely(binding && gc_load(binding->generation) == gc_load(generation)))
		return gc_load(binding->target);
	return bind(key, name, function, caller);
}
