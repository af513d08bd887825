/* The uses of a block that an operation does not follow, for the rules about order. */
#pragma once

#include "cuda/graphs/dependency.h"
#include "cuda/operations/operation.h"

struct gc_earlier_use {
	struct gc_use use;
	bool by_graph;
	const struct gc_stack *recorded; /* where that graph's node was */
};

typedef bool gc_use_filter(const struct gc_use *use, const void *argument);

/*
 * Finds one that `matters`. Graphs' replays count only `with_graphs`, which takes a lock. The operation's own graph
 * does not, since its replays follow each other.
 */
bool gc_find_unordered_use(const struct gc_operation *operation, const struct gc_block *block, bool with_graphs,
			   gc_use_filter *matters, const void *argument, struct gc_earlier_use *found);

/* Whether that use may really have been the end of the block before, as with (begin, end). */
GC_COLD bool gc_may_have_been_end(const struct gc_use *use, const struct gc_block *block);
/* The same for one of the operation's own accesses. */
GC_COLD bool gc_may_be_end(const struct gc_operation *operation, const struct gc_access *access);

/* Its kernel's name on the heap, demangled, or NULL for a copy or fill. */
char *gc_kernel_of_use(const struct gc_use *use);
/* Relates the stacks of the use. `what` is such as "the earlier write". */
void gc_relate_use(struct gc_finding *finding, const struct gc_earlier_use *earlier, const char *what);
