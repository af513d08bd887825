/* What to say about a call that the driver failed and no other rule explained. */
#pragma once

#include "cuda/state/object.h"

extern struct gc_rule gc_rule_driver_error;

GC_COLD void gc_check_failure(struct gc_call *call);
/* The same for a call that has neither handles nor a hook. Returns `result`. */
GC_COLD CUresult gc_plain_call_failed(enum gc_api_id id, CUresult result, uintptr_t caller);

/* Each returns whether the failure is of its kind, and reports it if that is worth doing. */
bool gc_check_forked_child(struct gc_call *call);
bool gc_check_host_callback(struct gc_call *call);
bool gc_check_current_context(struct gc_call *call);

/* The first successful cuInit, which makes CUDA unusable in children forked from now on. */
void gc_cuda_initialized(struct gc_call *call);

/* The errors that a kernel leaves behind, which every later call returns too. */
bool gc_is_fault(CUresult result);
/* Reports only the first. If `exact`, it came from the calling thread's last launch. */
void gc_report_fault(struct gc_call *call, CUresult fault, bool exact);
/* A context is gone, so the next fault is a new one. */
void gc_faults_rearm(void);
