#include "opencl/extensions.h"

#include <string.h>

#include "base/lock.h"
#include "launch/common-rules.h"
#include "opencl/call.h"

enum { ARGUMENTS = 1 << GC_CL_KIND_COUNT, ANY_KIND = ARGUMENTS - 1 };

/* What an unknown function may do, by its name. The first match counts. */
static const struct {
	const char *patterns[4];
	unsigned hides;
} effects[] = {
	{ { "clSetKernelArg*" }, ARGUMENTS },
	{ { "clEnqueue*", "clCreateEvent*" }, 1 << GC_KIND_cl_event },
	{ { "cl*CommandBufferKHR", "cl*Semaphore*", "cl*AcceleratorINTEL" }, 0 },
	{ { "clCreate*", "clImport*", "clRetain*" }, ANY_KIND },
};

static atomic_uint hidden;
static atomic_int early_programs;

enum gc_severity gc_cl_history_ceiling(enum gc_cl_kind kind)
{
	return gc_ceiling_for_records(hidden >> kind & 1);
}

bool gc_cl_arguments_are_seen(void)
{
	return gc_likely(!(hidden & ARGUMENTS)) && gc_likely(!gc_skipped_a_call);
}

void gc_cl_count_early_programs(int change)
{
	early_programs += change;
}

bool gc_cl_may_be_early(enum gc_cl_kind kind)
{
	return kind == GC_KIND_cl_program && early_programs;
}

static void note_unwrapped(const char *name)
{
	size_t i = 0;

	while (i < GC_COUNT(effects) && !gc_matches_any(effects[i].patterns, name))
		i++;
	if (i == GC_COUNT(effects) || !effects[i].hides)
		return;
	hidden |= effects[i].hides;
	gc_blind_spot("the program looked up %s, which gpucheck does not follow, so %s", name,
		      effects[i].hides == ARGUMENTS ?
			      "kernel arguments are checked only when the runtime refuses them" :
			      "a use of a released object that it can create is only a note");
}

static void *wrapper_for(const char *name, void *target)
{
	struct gc_library *library;
	const struct gc_entry *entry = gc_entry_named(name, &library);

	if (entry && library->soname && library->exported[entry - library->entries] == target)
		return entry->wrapper;
	for (struct gc_cl_extension *extension = gc_cl_extensions; extension->name; extension++) {
		for (size_t i = 0; i < GC_CL_PLATFORM_SLOTS && strcmp(extension->name, name) == 0; i++) {
			void *taken = NULL;

			if (__atomic_compare_exchange_n(&extension->targets[i], &taken, target, false, __ATOMIC_ACQ_REL,
							__ATOMIC_ACQUIRE) ||
			    taken == target)
				return extension->wrappers[i];
		}
	}
	note_unwrapped(name);
	return target;
}

static void look_up(struct gc_cl_call *call, const char *name)
{
	gc_cl_forward(call);
	if (call->result && name && !gc_is_own_code((uintptr_t)call->result))
		call->result = wrapper_for(name, call->result);
}

void hook_clGetExtensionFunctionAddress(struct gc_cl_call *call, const struct clGetExtensionFunctionAddress_args *args)
{
	look_up(call, args->func_name);
}

void hook_clGetExtensionFunctionAddressForPlatform(struct gc_cl_call *call,
						   const struct clGetExtensionFunctionAddressForPlatform_args *args)
{
	look_up(call, args->func_name);
}
