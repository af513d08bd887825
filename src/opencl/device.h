/* Devices and sub-devices, and which of them a context or a program covers. */
#pragma once

#include "opencl/call.h"

struct gc_cl_device {
	struct gc_device_limits limits;
	int ordinal;	  /* of its root, in its platform; -1 if that is not known */
	unsigned version; /* its platform's, such as 21 for OpenCL 2.1 */
	bool uniform_only;
	char name[];
};

bool gc_cl_describe_device(struct gc_cl_object *draft);

/* Whether `device` is the one with that handle or descends from it, at any depth. */
static inline bool gc_cl_is_within(const struct gc_cl_object *device, cl_device_id handle)
{
	while (gc_likely(device) && gc_unlikely(device->handle != handle))
		device = device->parent;
	return device;
}

/* The nearest of the owner's devices that `device` is within, or NULL. Takes GC_LOCK_STATE. */
const struct gc_cl_object *gc_cl_member_for(const struct gc_cl_object *owner, const struct gc_cl_object *device);

/* Appends such as "a sub-device of device 0 (its name)". */
void gc_cl_say_device(struct gc_finding *finding, const struct gc_cl_object *device);

/* Appends the owner's devices, and how `outsider` is related to them. */
void gc_cl_say_members(struct gc_finding *finding, const struct gc_cl_object *owner,
		       const struct gc_cl_object *outsider);

/* The runtime has refused `device`. If it descends from one of the owner's, says that the runtime is the cause. */
void gc_cl_check_refused_descendant(struct gc_cl_call *call, const struct gc_cl_object *owner,
				    const struct gc_cl_object *device, enum gc_severity ceiling);

/* Reports a queue whose device is outside its context. */
GC_COLD void gc_cl_check_queue(struct gc_cl_call *call, struct gc_cl_object *queue);
GC_COLD void gc_cl_check_member(struct gc_cl_call *call, const struct gc_cl_object *context,
				const struct gc_cl_object *device, const struct gc_stack *queue_created);

/* To a context or a program. `owner` and `handles` may be NULL. */
void gc_cl_add_devices(struct gc_cl_object *owner, const cl_device_id *handles, size_t count);
