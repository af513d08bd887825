/* What a handle is, in the runtime's own words. Each object is asked about once, when it is created or first seen. */
#include "base/keep-errno.h"
#include "opencl/device.h"
#include "opencl/kernel.h"
#include "report/options.h"

cl_context gc_cl_ask_context(enum gc_cl_kind kind, void *handle)
{
	cl_context context = NULL;
	cl_uint devices;

	switch (kind) {
	case GC_KIND_cl_context:
		return GC_CL_ASK(clGetContextInfo, &devices, handle, CL_CONTEXT_REFERENCE_COUNT) ? handle : NULL;
	case GC_KIND_cl_command_queue:
		return GC_CL_ASK(clGetCommandQueueInfo, &context, handle, CL_QUEUE_CONTEXT) ? context : NULL;
	case GC_KIND_cl_program:
		return GC_CL_ASK(clGetProgramInfo, &context, handle, CL_PROGRAM_CONTEXT) ? context : NULL;
	case GC_KIND_cl_kernel:
		return GC_CL_ASK(clGetKernelInfo, &context, handle, CL_KERNEL_CONTEXT) ? context : NULL;
	case GC_KIND_cl_mem:
		return GC_CL_ASK(clGetMemObjectInfo, &context, handle, CL_MEM_CONTEXT) ? context : NULL;
	case GC_KIND_cl_sampler:
		return GC_CL_ASK(clGetSamplerInfo, &context, handle, CL_SAMPLER_CONTEXT) ? context : NULL;
	case GC_KIND_cl_event:
		return GC_CL_ASK(clGetEventInfo, &context, handle, CL_EVENT_CONTEXT) ? context : NULL;
	default:
		return NULL;
	}
}

static bool describe_queue(struct gc_cl_object *draft)
{
	cl_device_id device;

	if (GC_CL_ASK(clGetCommandQueueInfo, &device, draft->handle, CL_QUEUE_DEVICE))
		draft->queue.device = gc_cl_object_get(GC_KIND_cl_device_id, device);
	return draft->queue.device;
}

static bool describe_memory(struct gc_cl_object *draft)
{
	cl_mem_object_type type;
	cl_mem whole;

	draft->memory.is_buffer = GC_CL_ASK(clGetMemObjectInfo, &type, draft->handle, CL_MEM_TYPE) &&
				  type == CL_MEM_OBJECT_BUFFER &&
				  GC_CL_ASK(clGetMemObjectInfo, &draft->memory.size, draft->handle, CL_MEM_SIZE);
	if (GC_CL_ASK(clGetMemObjectInfo, &whole, draft->handle, CL_MEM_ASSOCIATED_MEMOBJECT) && whole)
		draft->parent = gc_cl_object_get(GC_KIND_cl_mem, whole);
	return true;
}

static bool describe(struct gc_cl_object *draft)
{
	if (draft->entry.kind == GC_KIND_cl_device_id)
		return gc_cl_describe_device(draft);
	if (!(draft->context = gc_cl_ask_context(draft->entry.kind, draft->handle)))
		return false;
	if (draft->entry.kind != GC_KIND_cl_context)
		draft->parent = gc_cl_object_get(GC_KIND_cl_context, draft->context);
	switch (draft->entry.kind) {
	case GC_KIND_cl_command_queue:
		return describe_queue(draft);
	case GC_KIND_cl_kernel:
		return gc_cl_describe_kernel(draft);
	case GC_KIND_cl_mem:
		return describe_memory(draft);
	default:
		return true;
	}
}

static struct gc_cl_object *record(struct gc_cl_object *draft)
{
	struct gc_cl_object *object = describe(draft) ? gc_cl_object_add(draft) : NULL;

	if (object && object->entry.kind == GC_KIND_cl_command_queue)
		gc_cl_object_add_device(object, object->queue.device);
	return object;
}

struct gc_cl_object *gc_cl_object_get(enum gc_cl_kind kind, void *handle)
{
	struct gc_cl_object *object = gc_cl_object_at(handle);

	if (object && object->entry.live_kind && object->entry.kind == kind)
		return object;
	return handle ? record(&(struct gc_cl_object){ .entry.kind = kind, .handle = handle }) : NULL;
}

struct gc_cl_object *gc_cl_created(enum gc_cl_kind kind, void *handle)
{
	struct gc_cl_object draft = { .entry.kind = kind, .handle = handle, .counted = true, .references = 1 };

	if (!handle)
		return NULL;
	if (kind != GC_KIND_cl_event || gc_options.full_origins)
		draft.created = gc_stack_here();
	return record(&draft);
}

void gc_cl_enqueued(struct gc_cl_object *queue, cl_event event)
{
	GC_KEEP_ERRNO;

	if (!queue) {
		gc_cl_created(GC_KIND_cl_event, event);
		return;
	}
	gc_cl_object_add(&(struct gc_cl_object){
		.entry.kind = GC_KIND_cl_event,
		.handle = event,
		.counted = true,
		.references = 1,
		.context = queue->context,
		.parent = queue,
		.created = gc_options.full_origins ? gc_stack_here() : NULL,
	});
}
