/* Which functions and kernels exist, and where they came from. What they need for a launch is in facts.h. */
#pragma once

#include "cuda/state/context.h"
#include "cuda/state/facts.h"
#include "cuda/state/watch.h"

enum { GC_INSTANCE_SLOTS = 8 };

/* The last accepted change of the dynamic shared memory limit: a function has one, a kernel one per device. */
struct gc_opt_in {
	struct gc_opt_in *next;
	const struct gc_device *device;
	unsigned bytes;
	struct gc_origin origin;
};

/* A CUfunction, which belongs to a context, or a CUkernel, which has a CUfunction in each context that runs it. */
struct gc_function {
	struct gc_object object;
	struct gc_function *kernel; /* that this function is an instance of, while it lives */
	bool is_described;	    /* its facts are up to date, as far as gpucheck has seen */
	union {
		struct gc_function *instances[GC_INSTANCE_SLOTS]; /* a kernel's: a cache, by device */
		struct {
			struct gc_signature *signature;
			struct gc_kernel_facts facts;
			uint64_t occupancy;	   /* see operations/launch.c */
			struct gc_context *ran_in; /* a hint, for a function whose context is not known */
			struct gc_watch_list watches;
			/* For the deprecated cuLaunch family. */
			uint32_t legacy_block[3];
			uint32_t legacy_shared;
			bool has_legacy_block;
		};
	};
	char *name;
	struct gc_opt_in *opt_ins;
} GC_CACHE_ALIGNED;

/* Records what cuModuleGetFunction or the like returned. `name` may be NULL, and `parent` too if it is unknown. */
struct gc_function *gc_function_obtained(struct gc_call *call, enum gc_kind kind, const void *handle,
					 struct gc_object *parent, const char *name);
/* Records what cuKernelGetFunction returned in `context`. `call` is NULL when gpucheck itself asked. */
struct gc_function *gc_kernel_instantiated(struct gc_call *call, CUfunction handle, struct gc_function *kernel,
					   struct gc_context *context);

/* Asks the driver what this handle is now, replacing a record that it contradicts. NULL if it is neither kind. */
struct gc_function *gc_function_ask(const void *handle);
/* The live function or kernel, adopted if it was never seen. NULL if it is dead or neither. */
struct gc_function *gc_function_get(const void *handle);

/* A kernel's function in the context `root`, on that device, from the cache only. */
GC_INLINE struct gc_function *gc_kernel_cached_instance(const struct gc_function *kernel, const struct gc_context *root,
							unsigned ordinal)
{
	struct gc_function *function = gc_load(kernel->instances[ordinal % GC_INSTANCE_SLOTS]);

	return function && gc_load(function->object.context) == root && gc_peek(function->kernel) == kernel ? function :
													      NULL;
}

/* The same from the driver, which loads the kernel's code there just as a launch would. May be NULL. */
struct gc_function *gc_kernel_ask_instance(struct gc_function *kernel, struct gc_context *context);

/* One of its attributes was set. */
void gc_function_changed(struct gc_function *function, CUfunction_attribute attribute, int value);
void gc_function_opted_in(struct gc_call *call, struct gc_function *function, const struct gc_device *device,
			  unsigned bytes);

void gc_function_on_recycle(struct gc_object *object);
void gc_function_on_death(struct gc_object *object);
