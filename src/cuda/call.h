/* One call on its way through: wrapper, hook, rules, driver, record. */
#pragma once

#include "cuda/driver.h"
#include "cuda/thread.h"
#include "report/finding.h"

struct gc_call {
	struct gc_check check;
	const struct gc_api *api;
	struct gc_thread *thread;
	uintptr_t caller;    /* the wrapper's return address */
	uintptr_t frame;     /* the stack pointer at the program's call */
	const void *subject; /* for check.describe */
	CUresult (*forward)(const void *args);
	const void *args;
	uint64_t missing_wait; /* the stamp of the operation that this one was found to race with, or 0 */
	CUresult result;
	int saved_errno; /* the program's, while gpucheck's own code runs */
};

/* All that a call without handles or a hook goes through. */
GC_INLINE struct gc_thread *gc_enter(void)
{
	struct gc_thread *thread = gc_this_thread;

	if (gc_unlikely(!thread))
		thread = gc_thread_start();
	gc_count(thread->base.counters.calls);
	return thread;
}

GC_INLINE void gc_call_init(struct gc_call *call, const struct gc_api *api, struct gc_thread *thread, uintptr_t caller)
{
	call->caller = caller;
	call->check = (struct gc_check){ .api = api->name };
	call->api = api;
	call->thread = thread;
	call->missing_wait = 0;
	call->result = CUDA_SUCCESS;
	call->saved_errno = *thread->errno_location;
}

GC_INLINE void gc_call_suspend(const struct gc_call *call)
{
	*call->thread->errno_location = call->saved_errno;
}

GC_INLINE void gc_call_resume(struct gc_call *call, CUresult result)
{
	call->result = result;
	call->saved_errno = *call->thread->errno_location;
}

/* Before gc_forward: whether the call has taken the quick path to the driver already, and failed there. */
GC_INLINE bool gc_failed_quickly(const struct gc_call *call)
{
	return call->result != CUDA_SUCCESS;
}

/* Each hook calls this exactly once, with no lock held. Returns whether the driver succeeded. */
GC_INLINE bool gc_forward(struct gc_call *call)
{
	if (gc_unlikely(gc_failed_quickly(call)))
		return false;
	gc_call_suspend(call);
	gc_call_resume(call, call->forward(call->args));
	return call->result == CUDA_SUCCESS;
}
