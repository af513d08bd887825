/* What the rules about memory say in the same words. Each appends to the message. */
#pragma once

#include "cuda/memory/verdict.h"
#include "cuda/operations/operation.h"

/* Such as "16 B into a 1000 B allocation of GPU 0 that was freed". It also relates the block's stacks. */
void gc_say_place(struct gc_finding *finding, const struct gc_place *place);
/* Only the block's part of that: "a 1000 B allocation of GPU 0 that was freed". */
void gc_say_block(struct gc_finding *finding, const struct gc_block *block);
/* Such as "argument 2 (float*)". */
void gc_say_argument(struct gc_finding *finding, const struct gc_function *kernel, struct gc_slot slot);
/* The same, or for a copy such as "dstDevice". */
void gc_say_access(struct gc_finding *finding, const struct gc_operation *operation, const struct gc_access *access);

static inline struct gc_place gc_place_from(const struct gc_access *access)
{
	return (struct gc_place){ .verdict = access->verdict, .address = access->address, .block = access->block };
}
