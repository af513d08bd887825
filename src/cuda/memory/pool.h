/* A sub-allocator hands out parts of an allocation, and takes them back. These events take no global lock. */
#pragma once

#include "cuda/memory/block.h"

void gc_pool_handed_out(struct gc_range range, const struct gc_origin *origin);
/*
 * The block that was just handed out for `padded_size` bytes is the program's only as far as `range` goes. Returns it,
 * or NULL if it is not a block of its own.
 */
const struct gc_block *gc_pool_trim(struct gc_range range, uint64_t padded_size);
/* `during_capture` says that a part which a graph refers to is a temporary of the graph being captured. */
void gc_pool_took_back(uint64_t start, const struct gc_origin *origin, bool during_capture);
/* The pool holds this part for the graphs that use it, even after taking it back. */
void gc_pool_keeps_for_graph(uint64_t address);
/* The allocations under `range` are used in ways that their pool does not declare. From now on they have no parts. */
void gc_pool_leave_whole(struct gc_range range);
