/* Which shared cudart a call was meant for. A process can hold several, each visible only to its own users. */
#pragma once

#include "base/compiler.h"

enum { GC_CUDART_ENTRY_POINTS = 8, GC_CUDART_SYMBOL_NOT_FOUND = 302 };

/* What the loader would have bound `name` to for a launch of `function` made at `caller`, or NULL. */
void *gc_cudart_symbol(const char *name, const void *function, uintptr_t caller);

/* The same, remembered under a number that is `name`'s alone. */
void *gc_cudart_target(unsigned entry_point, const char *name, const void *function, uintptr_t caller);

/* The cudaRuntimeGetVersion of the cudart that the code at `caller` uses, or NULL. */
void *gc_cudart_version_function(uintptr_t caller);
