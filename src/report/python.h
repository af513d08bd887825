/* The calling thread's Python stack, in a process that embeds CPython 3.9 to 3.13. */
#pragma once

#include "report/json.h"

/* Both work with or without the GIL, and take no lock of Python's. */

/* Differs between stacks, at little cost. 0 if there is none. */
uint64_t gc_python_stack_hash(void);
/* Innermost first, or NULL if there is none. */
json_object *gc_python_stack_json(void);
