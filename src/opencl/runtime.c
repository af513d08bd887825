#include "opencl/runtime.h"

#include <dlfcn.h>

#include "base/module.h"

static void *exported[GC_CL_API_COUNT];
void *gc_cl_targets[GC_CL_API_COUNT];

static struct gc_library loader = {
	.soname = "libOpenCL.so.1",
	.entries = gc_cl_entries,
	.count = GC_CL_API_COUNT,
	.targets = gc_cl_targets,
	.exported = exported,
};
GC_REGISTER_LIBRARY(loader);

bool gc_cl_bind(uintptr_t caller)
{
	/* Python wheels bring a loader of their own under another name, visible only to the module that needs it. */
	return gc_library_bind(&loader) ||
	       gc_library_bind_at(&loader, (uintptr_t)gc_symbol_for_caller("clGetPlatformIDs", caller)) ||
	       gc_library_bind_at(&loader, gc_module_find((const char *const[]){ "libOpenCL*", NULL }));
}

void *gc_cl_target_for(enum gc_cl_api_id id, uintptr_t caller)
{
	void *target = gc_symbol_for_caller(gc_cl_entries[id].name, caller);

	dlerror();
	return target ? target : gc_load(gc_cl_targets[id]);
}
