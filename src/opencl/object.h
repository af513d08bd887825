/*
 * The records of OpenCL's handles. An object lives while the program has a reference to it or an object that was made
 * from it lives. They are in a table from base/handles.h. What a live record points to is safe to read for as
 * long as the program may use the handle.
 */
#pragma once

#include "base/handles.h"
#include "base/stack.h"
#include "opencl/runtime.h"

/* The wrapper generator reads these names: it checks each parameter of such a type. */
enum gc_cl_kind {
	GC_CL_KIND_NONE,
	GC_KIND_cl_device_id,
	GC_KIND_cl_context,
	GC_KIND_cl_command_queue,
	GC_KIND_cl_program,
	GC_KIND_cl_kernel,
	GC_KIND_cl_mem,
	GC_KIND_cl_sampler,
	GC_KIND_cl_event,
	GC_CL_KIND_COUNT,
};

extern const char *const gc_cl_kind_names[GC_CL_KIND_COUNT];

/* It keeps them alive. Under GC_LOCK_STATE. */
struct gc_cl_devices {
	struct gc_cl_object **items;
	size_t count;
};

struct gc_cl_object {
	struct gc_handle_entry entry;
	bool counted; /* every reference has been seen, so its end can be told. Otherwise it is just forgotten */
	int references;
	unsigned dependants;
	void *handle;
	cl_context context;	      /* NULL for a device */
	struct gc_cl_object *parent;  /* that it was made from */
	struct gc_cl_devices devices; /* a context's members, those that a program is built for, or a queue's one */
	const struct gc_stack *created;
	const struct gc_stack *destroyed;
	union {
		struct gc_cl_device *device;
		struct gc_cl_kernel *kernel;
		struct {
			struct gc_cl_object *device;
			bool placed; /* its device is known to be in its context, or has been reported */
		} queue;
		struct {
			const struct gc_stack *built;
			bool for_whole_context;
			bool from_source;
			bool uniform; /* it was compiled so that every work-group has to be whole */
		} program;
		struct {
			size_t size;
			bool is_buffer;
		} memory;
	};
};

extern struct gc_handle_table gc_cl_objects;
/* How many buffers have ended. */
extern uint64_t gc_cl_buffer_losses;

/* The record at that address, of any kind, live or dead. It may miss one while another thread changes the table. */
GC_INLINE struct gc_cl_object *gc_cl_peek(const void *handle)
{
	return handle ? gc_handle_peek(&gc_cl_objects, (uintptr_t)handle) : NULL;
}

/* These take GC_LOCK_STATE. */

/* The same, but sure. */
struct gc_cl_object *gc_cl_object_at(const void *handle);

/* Records a copy of `draft` in place of whatever had its handle. NULL for lack of memory. */
struct gc_cl_object *gc_cl_object_add(struct gc_cl_object *draft);

void gc_cl_object_add_device(struct gc_cl_object *object, struct gc_cl_object *device);

/* These three pass over NULL. */
void gc_cl_object_retain(struct gc_cl_object *object);
void gc_cl_object_release(struct gc_cl_object *object, const struct gc_stack *stack);
/* The runtime has references that the program can use, and that gpucheck will not see end. */
void gc_cl_object_uncount(struct gc_cl_object *object);

struct gc_cl_object gc_cl_object_snapshot(const struct gc_cl_object *object);

/* These are in describe.c, and ask the runtime. Any may return NULL. */

/* The record of a handle that is certainly alive, adopted if need be. */
struct gc_cl_object *gc_cl_object_get(enum gc_cl_kind kind, void *handle);

struct gc_cl_object *gc_cl_created(enum gc_cl_kind kind, void *handle);

/* The event of a command. */
void gc_cl_enqueued(struct gc_cl_object *queue, cl_event event);

cl_context gc_cl_ask_context(enum gc_cl_kind kind, void *handle);
