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
	const void *subject; /* for check.describe */
	CUresult (*forward)(const void *args);
	const void *args;
	CUresult result;
	int saved_errno; /* the program's, while gpucheck's own code runs */
};

/* In rules/failure.c. */
GC_COLD void gc_check_failure(struct gc_call *call);
GC_COLD CUresult gc_plain_call_failed(enum gc_api_id id, CUresult result, uintptr_t caller);

/* All that a call without handles or a hook goes through. */
GC_INLINE struct gc_thread *gc_enter(void)
{
	struct gc_thread *thread = gc_this_thread;

	if (gc_unlikely(!thread))
		thread = gc_thread_start();
	gc_count(thread->base.counters.calls);
	return thread;
}

GC_INLINE CUresult gc_leave(enum gc_api_id id, CUresult result)
{
	return gc_likely(result == CUDA_SUCCESS) ?
		       result :
		       gc_plain_call_failed(id, result, (uintptr_t)__builtin_return_address(0));
}

GC_INLINE void gc_call_init(struct gc_call *call, const struct gc_api *api, struct gc_thread *thread, uintptr_t caller)
{
	call->caller = caller;
	call->check = (struct gc_check){ .api = api->name };
	call->api = api;
	call->thread = thread;
	call->result = CUDA_SUCCESS;
	call->saved_errno = *thread->errno_location;
}

GC_INLINE void gc_call_begin(struct gc_call *call, enum gc_api_id id)
{
	gc_call_init(call, &gc_apis[id], gc_enter(), (uintptr_t)__builtin_return_address(0));
}

/* The same after an accept_ function. `result` is the driver's error, or CUDA_SUCCESS if the call was not accepted. */
GC_INLINE void gc_call_continue(struct gc_call *call, enum gc_api_id id, uintptr_t caller, CUresult result)
{
	gc_call_init(call, &gc_apis[id], result == CUDA_SUCCESS ? gc_enter() : gc_this_thread, caller);
	call->result = result;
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

/* Before gc_forward: whether the call has been through its accept_ function and the driver already, and failed. */
GC_INLINE bool gc_was_accepted(const struct gc_call *call)
{
	return call->result != CUDA_SUCCESS;
}

/* Each hook calls this exactly once, with no lock held. Returns whether the driver succeeded. */
GC_INLINE bool gc_forward(struct gc_call *call)
{
	if (gc_unlikely(gc_was_accepted(call)))
		return false;
	gc_call_suspend(call);
	gc_call_resume(call, call->forward(call->args));
	return call->result == CUDA_SUCCESS;
}

GC_INLINE CUresult gc_call_end(struct gc_call *call)
{
	if (gc_unlikely(call->result != CUDA_SUCCESS)) {
		/* What the hook had to describe went with its stack frame. */
		call->check.describe = NULL;
		gc_check_failure(call);
	}
	gc_call_suspend(call);
	return call->result;
}
