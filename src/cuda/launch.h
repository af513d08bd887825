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
	bool is_node;		/* of a graph, so it has no stream */
	CUcontext node_context; /* for a kernel; NULL for the current one */

	/* Filled in by gc_check_launch. Any may be NULL except `facts`. */
	struct gc_stream *stream;
	struct gc_context *context;	       /* that it will run in */
	struct gc_context *root;	       /* that context's */
	const struct gc_address_set *accepted; /* its device's */
	struct gc_function *function; /* a CUfunction with a signature: for a kernel, its instance in `context` */
	const struct gc_kernel_facts *facts;
	bool arguments_readable;
	bool all_accepted;  /* so none of its pointers is into stream-ordered memory */
	const char *packed; /* the argument buffer, if there are no `parameters` */
};

/* Needs `arguments_readable`. */
GC_INLINE uint64_t gc_launch_word(const struct gc_cuda_launch *launch, struct gc_slot slot)
{
	const char *parameter = launch->parameters ?
					launch->parameters[slot.parameter] :
					launch->packed + launch->function->signature->parameters[slot.parameter].offset;
	uint64_t word;

	__builtin_memcpy(&word, parameter + slot.offset, sizeof(word));
	return word;
}

/* NVIDIA's launch structures and parameter lists all use these names. */
#define GC_SHAPE_OF(sizes)                                                               \
	{                                                                                \
		.grid = { (sizes)->gridDimX, (sizes)->gridDimY, (sizes)->gridDimZ },     \
		.block = { (sizes)->blockDimX, (sizes)->blockDimY, (sizes)->blockDimZ }, \
		.dynamic_shared = (sizes)->sharedMemBytes,                               \
	}

/*
 * The accepting path: if this is an ordinary launch that every rule passes on cached state, records it as made and
 * returns true. It keeps no pointer to `launch`, which can therefore live in registers.
 */
bool gc_accept_launch(const struct gc_call *call, struct gc_cuda_launch *launch);
/* That turns these away, so that a plain launch pays nothing for them. This is the same code compiled for them. */
bool gc_accept_elaborate_launch(const struct gc_call *call, struct gc_cuda_launch *launch);

GC_INLINE bool gc_is_elaborate(const struct gc_cuda_launch *launch)
{
	return launch->extra || launch->attribute_count;
}

/* Runs the rules before the driver gets the launch. */
void gc_check_launch(struct gc_call *call, struct gc_cuda_launch *launch);
/* Looks harder, if the driver refused a launch for a reason that no rule gave. */
void gc_check_refused_launch(struct gc_call *call, struct gc_cuda_launch *launch);
/* Notes what follows from a launch that the driver accepted. */
void gc_record_launch(struct gc_call *call, const struct gc_cuda_launch *launch);
/* Adds a kernel's or a graph's launch to the thread's history, and waits for it if the options say so. */
void gc_record_running(struct gc_call *call, const struct gc_object *launched, struct gc_stream *stream);

/* The launch's attribute with this id, or NULL. */
const CUlaunchAttributeValue *gc_launch_attribute(const struct gc_cuda_launch *launch, CUlaunchAttributeID id);
/* The launch that `call` is checking, or NULL. */
const struct gc_cuda_launch *gc_launch_of(const struct gc_call *call);
/* All but the kernel. `context` may be NULL. */
struct gc_subject gc_launch_subject(const struct gc_launch *shape, const struct gc_context *context);
