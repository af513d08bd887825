#pragma once

#include "cuda/state/device.h"
#include "cuda/state/object.h"
#include "cuda/state/order.h"

/* A CUcontext or a CUgreenCtx. A primary context's record never dies, since its handle outlasts a reset. */
struct gc_context {
	struct gc_object object;
	struct gc_device *device;
	/* It owns the modules, events and memory made here: the primary context for a green one, otherwise itself. */
	struct gc_context *root;
	LIST_ENTRY(gc_context) among_roots;
	unsigned multiprocessors;
	uint32_t resets; /* how often all that was in it has gone */
	bool green;
	bool uncertain;		       /* never seen created, so it may be a green context in disguise */
	struct gc_context_order order; /* only a root's is used */
};

static inline struct gc_context *gc_root_of(struct gc_context *context)
{
	return context ? context->root : NULL;
}

/* Any of these returns NULL for what the driver does not know. None may be called under a lock. */

/* Adopts a context that was never seen. */
struct gc_context *gc_context_get(CUcontext handle);
/* The thread's current context according to the driver, which `thread` then remembers. */
struct gc_context *gc_context_ask(struct gc_thread *thread);

void gc_context_created(struct gc_call *call, CUcontext handle, CUdevice ordinal);
struct gc_context *gc_primary_retained(struct gc_call *call, CUcontext handle, CUdevice ordinal);
/* After a reset or release that began when `last_serial` was the newest. Returns whether the context is gone. */
bool gc_primary_emptied(struct gc_call *call, CUdevice ordinal, uint64_t last_serial);
void gc_green_created(struct gc_call *call, const void *handle, CUdevice ordinal, unsigned multiprocessors);
/* The CUcontext that stands for a green context. */
void gc_green_converted(struct gc_call *call, CUcontext handle, const void *green_handle);

/* Whatever is enqueued from now on may follow all that is in any context of these devices. */
void gc_devices_signal(uint64_t devices);

/* For queries that use the current context. Pass the result to gc_context_leave. */
bool gc_context_visit(const struct gc_context *context);
void gc_context_leave(bool pushed);

void gc_context_on_birth(struct gc_object *object);
void gc_context_on_death(struct gc_object *object);
