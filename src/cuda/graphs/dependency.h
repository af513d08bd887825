/* Ties what an executable graph's node needs to the graph's watch of that thing; see state/watch.h. */
#pragma once

#include "cuda/graphs/work.h"

/* One watch may stand for thousands of nodes. Races are looked for among this many: the writers, the last first. */
enum { GC_DEPENDENCIES_COMPARED = 16 };

enum gc_dependency_kind { GC_ON_FUNCTION, GC_ON_MEMORY, GC_ON_FRAME };

struct gc_dependency {
	TAILQ_ENTRY(gc_dependency) link;
	struct gc_watch *watch; /* NULL for lack of memory */
	struct gc_work *work;
	enum gc_dependency_kind kind;
	const struct gc_reference *reference;
	struct gc_block *successor; /* pinned; a mapping that has taken the place of the reference's block */
};

/* NULL while its address is not mapped. */
static inline struct gc_block *gc_block_depended_on(const struct gc_dependency *dependency)
{
	return dependency->successor ? dependency->successor : dependency->reference->access.block;
}

/* These need GC_LOCK_STATE held. */

/* All of the work's, on the heap, or NULL. The first has the function or the frame, and the references follow. */
struct gc_dependency *gc_dependencies_new(struct gc_watcher *graph, struct gc_work *work);
void gc_dependencies_free(struct gc_dependency *dependencies);
/* Takes over the pin on `successor`. */
void gc_dependency_move(struct gc_dependency *dependency, struct gc_watcher *graph, struct gc_block *successor);
