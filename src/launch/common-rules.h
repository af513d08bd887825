/* The rules that each front end checks in its own way. */
#pragma once

#include "report/rule.h"

extern struct gc_rule gc_rule_cross_device_launch, gc_rule_cross_context_launch, gc_rule_invalid_kernel_arguments,
	gc_rule_use_after_destroy, gc_rule_invalid_handle, gc_rule_out_of_bounds, gc_rule_driver_error;

/* For a finding that rests on a handle's history. `has_gap` is the front end's own reason to doubt its records. */
enum gc_severity gc_ceiling_for_records(bool has_gap);
