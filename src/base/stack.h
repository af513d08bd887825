#pragma once

#include "base/map.h"

enum { GC_STACK_MAX_DEPTH = 64 };

/* Interned and immortal: equal stacks are one pointer, so memory grows only with the program's distinct call paths. */
struct gc_stack {
	struct gc_map_node node;
	const struct gc_python_lines *python; /* NULL for none; see report/python-lines.h */
	size_t depth;
	uintptr_t pcs[]; /* an address inside each call instruction, innermost first */
};

/* The calling thread's stack without gpucheck's own frames, or NULL for lack of memory. */
GC_OUT_OF_LINE const struct gc_stack *gc_stack_here(void);

/*
 * The first few frames of the same, in a few nanoseconds, for calls that programs make at a high rate. `frame` is the
 * stack pointer at the program's call. At the first sight of a stack, `depth_for` says how much of it to keep.
 */
const struct gc_stack *gc_stack_top(uintptr_t frame, size_t (*depth_for)(const struct gc_stack *whole));

/* Whether `address` is in gpucheck's own code. */
bool gc_is_own_code(uintptr_t address);

/* One call of a function, on the calling thread's stack. */
struct gc_activation {
	uintptr_t function;
	uintptr_t top; /* the stack pointer before the call */
	uintptr_t return_address;
};

/* Finds the call whose frame holds `address`. */
bool gc_activation_holding(uintptr_t address, struct gc_activation *activation);
/* False only if the call has certainly returned. A compiler may split a function, so two starts need not differ. */
bool gc_activation_is_live(const struct gc_activation *activation, bool (*are_known_to_differ)(uintptr_t, uintptr_t));

/* Whether `function` is among the calling thread's frames. */
bool gc_is_called_from(const void *function);
