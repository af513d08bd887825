/*
 * An executable graph watches each block and each function that it uses. Whatever happens to one of those raises an
 * alert on the watch, and a replay looks only at the watches that are alerted. All of this is under GC_LOCK_WATCHES.
 */
#pragma once

#include <sys/queue.h>

#include "base/map.h"
#include "cuda/state/clock.h"

LIST_HEAD(gc_watch_list, gc_watch);

struct gc_watcher {
	struct gc_watch_list alerted;
	gc_stamp last_run; /* 0 before its first replay */
	const struct gc_stack *last_run_stack;
};

struct gc_watch {
	struct gc_map_node node;
	struct gc_watcher *watcher;
	LIST_ENTRY(gc_watch) on_target;
	LIST_ENTRY(gc_watch) among_alerted;
	bool is_alerted;
	bool has_run;				  /* the graph has been replayed since the watch began */
	TAILQ_HEAD(, gc_dependency) dependencies; /* see graphs/executable.h; never empty */
};

void gc_watch_alert(struct gc_watch *watch);
void gc_watch_calm(struct gc_watch *watch);
/* Alerts every watch of a target. This one takes the lock itself, if there are any. */
void gc_watches_alert(const struct gc_watch_list *watches);

/* The watcher's watch of the target that has this list, made and alerted if it is new. NULL for lack of memory. */
struct gc_watch *gc_watch_get(struct gc_watcher *watcher, struct gc_watch_list *target);
void gc_watch_end(struct gc_watch *watch);
