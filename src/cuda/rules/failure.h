/* What to say about a call that the driver failed and no other rule explained. */
#pragma once

#include "cuda/state/object.h"

extern struct gc_rule gc_rule_driver_error;

/* Each returns whether the failure is of its kind, and reports it if that is worth doing. */
bool gc_check_forked_child(struct gc_call *call);
bool gc_check_host_callback(struct gc_call *call);
bool gc_check_current_context(struct gc_call *call);

/* The first successful cuInit, which makes CUDA unusable in children forked from now on. */
void gc_cuda_initialized(struct gc_call *call);
