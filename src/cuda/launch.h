/* Every way to launch a kernel becomes one of these, which the rules see once. */
#pragma once

#include "cuda/state/function.h"
#include "cuda/state/stream.h"

struct gc_cuda_launch {
	struct gc_launch shape;
	const void *handle; /* a CUfunction or a CUkernel */
	CUstream stream_handle;
	void **parameters;
	void **extra;
	const CUlaunchAttribute *attributes;
	unsigned attribute_count;
	bool cooperative;
	bool parameters_set_earlier; /* the deprecated cuLaunch family */
	bool block_unknown;

	/* Filled in by gc_check_launch. Any may be NULL except `facts`. */
	struct gc_stream *stream;
	struct gc_context *context;   /* that it will run in */
	struct gc_function *function; /* a CUfunction with a signature: for a kernel, its instance in `context` */
	const struct gc_kernel_facts *facts;
};

/* Field by field, because an initializer clears the whole structure with an instruction that takes as long as the
 * rules. */
GC_INLINE void gc_launch_init(struct gc_cuda_launch *launch, const void *handle, CUstream stream, void **parameters)
{
	launch->handle = handle;
	launch->stream_handle = stream;
	launch->parameters = parameters;
	launch->extra = NULL;
	launch->attribute_count = 0;
	launch->cooperative = false;
	launch->parameters_set_earlier = false;
	launch->block_unknown = false;
}

/* `sizes` points to any of NVIDIA's launch structures, which all use the same names. */
#define GC_LAUNCH_INIT(launch, sizes, handle, stream, parameters)         \
	do {                                                              \
		(launch)->shape.grid[0] = (sizes)->gridDimX;              \
		(launch)->shape.grid[1] = (sizes)->gridDimY;              \
		(launch)->shape.grid[2] = (sizes)->gridDimZ;              \
		(launch)->shape.block[0] = (sizes)->blockDimX;            \
		(launch)->shape.block[1] = (sizes)->blockDimY;            \
		(launch)->shape.block[2] = (sizes)->blockDimZ;            \
		(launch)->shape.dynamic_shared = (sizes)->sharedMemBytes; \
		gc_launch_init(launch, handle, stream, parameters);       \
	} while (0)

/* Runs the rules before the driver gets the launch. */
void gc_check_launch(struct gc_call *call, struct gc_cuda_launch *launch);
/* Looks harder, if the driver refused a launch for a reason that no rule gave. */
GC_COLD void gc_check_refused_launch(struct gc_call *call, struct gc_cuda_launch *launch);
/* Notes what follows from a launch that the driver accepted. */
void gc_record_launch(struct gc_call *call, const struct gc_cuda_launch *launch);

/* The launch's attribute with this id, or NULL. */
const CUlaunchAttributeValue *gc_launch_attribute(const struct gc_cuda_launch *launch, CUlaunchAttributeID id);
/* The launch that `call` is checking, or NULL. */
const struct gc_cuda_launch *gc_launch_of(const struct gc_call *call);
/* All but the kernel. `context` may be NULL. */
struct gc_subject gc_launch_subject(const struct gc_launch *shape, const struct gc_context *context);
