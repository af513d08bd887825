/* The Python lines that led to a call, cheaply enough to keep with each launch and each tensor. */
#pragma once

#include "base/symbols.h"

/* Innermost first. They reach the user's own code if that is near enough, and a little way into it. */
struct gc_python_lines {
	size_t depth;
	const struct gc_frame *frames[];
};

extern bool gc_has_no_python;

GC_INLINE bool gc_may_run_python(void)
{
	return !gc_peek(gc_has_no_python);
}

GC_OUT_OF_LINE const struct gc_stack *gc_add_python_lines(const struct gc_stack *native);

/* `native`, which may be NULL, with the calling thread's Python lines if it has any. Hold no lock. */
GC_INLINE const struct gc_stack *gc_with_python_lines(const struct gc_stack *native)
{
	return gc_unlikely(gc_may_run_python()) ? gc_add_python_lines(native) : native;
}
