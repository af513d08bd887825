/* A kernel's limits on each device that it was built for, and its arguments. */
#pragma once

#include "opencl/call.h"

struct gc_cl_build {
	cl_device_id device;
	struct gc_kernel_limits limits;
};

/* What the runtime tells of a parameter. */
enum gc_cl_space { GC_CL_UNKNOWN, GC_CL_VALUE, GC_CL_MEMORY, GC_CL_LOCAL };

struct gc_cl_argument {
	uint8_t space;
	bool set;	     /* or reported */
	uint16_t value_size; /* 0 if it is not known */
	bool buffer_counted;
	uint8_t buffer_kind; /* it may be a sampler */
	uint64_t local_size;
	const struct gc_cl_object *buffer; /* stale unless it still has this serial */
	uint64_t buffer_serial;
};

struct gc_cl_kernel {
	char *name;
	struct gc_cl_build *builds; /* none if they are not known */
	size_t build_count;
	uint64_t local_size; /* of all its arguments */
	uint64_t checked_at; /* gc_cl_buffer_losses, plus 1, when all its arguments were last found in order */
	cl_uint argument_count;
	struct gc_cl_argument arguments[];
};

bool gc_cl_describe_kernel(struct gc_cl_object *draft);
void gc_cl_kernel_free(struct gc_cl_kernel *kernel);

/* Such as "argument 2 (float* data)", on the heap. */
char *gc_cl_argument_phrase(const struct gc_cl_object *kernel, cl_uint index);

GC_INLINE bool gc_cl_arguments_are_checked(const struct gc_cl_kernel *kernel)
{
	return gc_load(kernel->checked_at) == gc_load(gc_cl_buffer_losses) + 1;
}

/* For an enqueue of `call->kernel`. In arguments.c. */
void gc_cl_check_arguments(struct gc_cl_call *call);
