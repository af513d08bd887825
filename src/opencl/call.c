#include "opencl/call.h"

#include <errno.h>

#include "launch/common-rules.h"
#include "opencl/device.h"
#include "opencl/kernel.h"
#include "preload/process.h"
#include "preload/thread.h"

static const struct gc_fix fixes[] = {
	{ &gc_rule_cross_device_launch,
	  "Build the program for the queue's device, or use a queue of a device that it was built for." },
	{ &gc_rule_cross_context_launch, "Create the queue, the program, the buffers and the events in one context." },
	{ &gc_rule_zero_volume_grid, "Skip the enqueue when there is no work." },
	{ &gc_rule_grid_too_large, "Split the range over several enqueues, or loop inside the kernel." },
	{ &gc_rule_zero_volume_block,
	  "Give each dimension a local size of at least 1, or pass NULL to let the runtime choose." },
	{ &gc_rule_block_too_large, "Use a smaller work-group; CL_KERNEL_WORK_GROUP_SIZE gives one that fits." },
	{ &gc_rule_block_shape_mismatch, "Pass the kernel's reqd_work_group_size as the local size." },
	{ &gc_rule_shared_memory_too_large,
	  "Use less local memory, or choose the size from CL_DEVICE_LOCAL_MEM_SIZE." },
	{ &gc_rule_invalid_kernel_arguments, "Set every argument: a buffer as the address of its cl_mem, local memory "
					     "as a size and NULL, and a value with the size of the kernel's type." },
	{ &gc_rule_use_after_destroy,
	  "Release the object after its last use, and once for each time that it was created or retained." },
	{ 0 },
};

static GC_THREAD_LOCAL struct gc_thread_base *this_thread;

static void forget_record(void)
{
	this_thread = NULL;
}

GC_COLD static struct gc_counters *start_thread(uintptr_t caller)
{
	static struct gc_thread_pool pool = { .record_size = sizeof(*this_thread), .on_thread_exit = forget_record };
	static struct gc_counters uncounted;

	if (gc_cl_bind(caller)) {
		gc_process_uses_gpu();
		this_thread = gc_thread_acquire(&pool);
	}
	return this_thread ? &this_thread->counters : &uncounted;
}

static void describe(const struct gc_check *check, struct gc_subject *subject)
{
	const struct gc_cl_call *call = GC_CONTAINER(check, struct gc_cl_call, check);

	if (call->launch)
		*subject = *call->launch;
	subject->kernel = call->kernel ? call->kernel->kernel->name : NULL;
	subject->device = call->queue ? call->queue->queue.device->device->ordinal : -1;
	subject->fixes = fixes;
}

void gc_cl_begin(struct gc_cl_call *call, const char *api, bool probe, uintptr_t caller)
{
	*call = (struct gc_cl_call){ .check = { .api = api, .describe = describe },
				     .saved_errno = errno,
				     .probe = probe };
	call->counters = gc_likely(this_thread) ? &this_thread->counters : start_thread(caller);
	gc_count(call->counters->calls);
}

struct gc_counters *gc_cl_counters(void)
{
	return this_thread ? &this_thread->counters : NULL;
}

bool gc_cl_forward(struct gc_cl_call *call)
{
	if (call->status == CL_SUCCESS)
		call->forward(call);
	return call->status == CL_SUCCESS;
}

GC_COLD static void report_failure(struct gc_cl_call *call)
{
	const char *status = gc_cl_status_name(call->status);
	struct gc_finding *finding = gc_find(&call->check, &gc_rule_driver_error);

	if (!finding)
		return;
	gc_say(finding, "%s failed", call->check.api);
	if (status)
		gc_say(finding, " with %s", status);
	else if (call->status != GC_CL_UNTOLD)
		gc_say(finding, " with status %d", call->status);
	gc_submit(finding);
}

void gc_cl_end(struct gc_cl_call *call)
{
	if (gc_unlikely(call->status != CL_SUCCESS) && !call->probe && !call->check.explained && this_thread) {
		call->check.pass = GC_PASS_CONFIRMED;
		gc_cl_check_released(call);
		if (!call->check.explained)
			report_failure(call);
	}
	errno = call->saved_errno;
}
