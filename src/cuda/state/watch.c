#include "cuda/state/watch.h"

#include <stdlib.h>

#include "base/lock.h"
#include "base/memory.h"

/* By watcher and target, since either may have thousands. */
static struct gc_map watches = GC_EMPTY_MAP;

void gc_watch_alert(struct gc_watch *watch)
{
	if (!watch->is_alerted)
		LIST_INSERT_HEAD(&watch->watcher->alerted, watch, among_alerted);
	watch->is_alerted = true;
}

void gc_watch_calm(struct gc_watch *watch)
{
	if (watch->is_alerted)
		LIST_REMOVE(watch, among_alerted);
	watch->is_alerted = false;
}

void gc_watches_alert(const struct gc_watch_list *target)
{
	struct gc_watch *watch;

	if (gc_likely(!gc_peek(target->lh_first)))
		return;

	GC_LOCKED(GC_LOCK_WATCHES);
	LIST_FOREACH(watch, target, on_target)
		gc_watch_alert(watch);
}

struct gc_watch *gc_watch_get(struct gc_watcher *watcher, struct gc_watch_list *target)
{
	uintptr_t key = gc_hash_word(gc_hash_word(0, (uintptr_t)watcher), (uintptr_t)target) | 1;
	struct gc_watch *watch = (struct gc_watch *)gc_map_find(&watches, key);

	if (watch || !(watch = gc_zalloc(sizeof(*watch))))
		return watch;
	if (!gc_map_insert(&watches, &watch->node, key)) {
		free(watch);
		return NULL;
	}
	watch->watcher = watcher;
	TAILQ_INIT(&watch->dependencies);
	LIST_INSERT_HEAD(target, watch, on_target);
	gc_watch_alert(watch);
	return watch;
}

void gc_watch_end(struct gc_watch *watch)
{
	gc_watch_calm(watch);
	LIST_REMOVE(watch, on_target);
	gc_map_remove(&watches, &watch->node);
	free(watch);
}
