/*
 * Recognizes a stack that has been unwound before, in a few nanoseconds a frame. A trail says where that stack's return
 * addresses lay. If the stack pointer is the same and they all still lie there, it is the same stack.
 */
#pragma once

#include "base/stack.h"

enum { GC_TRAIL_MAX_LENGTH = GC_STACK_MAX_DEPTH + 12 };

struct gc_trail_draft {
	uintptr_t base;
	uintptr_t last_pointer;
	size_t length;
	bool broken;
	int32_t offsets[GC_TRAIL_MAX_LENGTH]; /* from `base` to each return address */
};

/*
 * `base` is the stack pointer at some call that is still in progress, and the trail starts with that call's return
 * address. `*key` starts as an odd hash of `base`. If the stack is not known, it is left for gc_trail_keep, and the
 * result is NULL.
 */
const struct gc_stack *gc_trail_follow(uintptr_t base, uint64_t *key);

void gc_trail_start(struct gc_trail_draft *draft, uintptr_t base);

/* For each frame, innermost first, with its stack pointer and its return address as the unwinder gives them. */
void gc_trail_extend(struct gc_trail_draft *draft, uintptr_t pointer, uintptr_t return_address);

void gc_trail_keep(const struct gc_trail_draft *draft, const struct gc_stack *stack, uint64_t key);
