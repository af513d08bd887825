#include "base/handles.h"

#include "base/lock.h"

enum { DEAD_KEPT_PER_KIND = 4096 };

void *gc_handle_at(const struct gc_handle_table *table, uintptr_t key)
{
	void *record = gc_handle_peek(table, key);

	if (record)
		return record;

	GC_LOCKED(GC_LOCK_STATE);
	return gc_handle_peek(table, key);
}

void *gc_handle_new(struct gc_handle_table *table, struct gc_handle_entry *draft, size_t size)
{
	struct gc_handle_kind *kind = &table->kinds[draft->kind];

	if (!kind->records.size) {
		kind->records.size = size;
		TAILQ_INIT(&kind->dead);
	}
	gc_store(table->last_serial, table->last_serial + 1);
	*draft = (struct gc_handle_entry){
		.live_kind = draft->kind, .kind = draft->kind, .pins = 1, .serial = table->last_serial
	};
	return gc_pool_take(&kind->records, draft);
}

void gc_handle_bury(struct gc_handle_table *table, struct gc_handle_entry *entry)
{
	struct gc_handle_kind *kind = &table->kinds[entry->kind];

	TAILQ_INSERT_TAIL(&kind->dead, entry, among_dead);
	if (++kind->dead_count > DEAD_KEPT_PER_KIND)
		gc_handle_drop(table, TAILQ_FIRST(&kind->dead));
}

void gc_handle_drop(struct gc_handle_table *table, struct gc_handle_entry *entry)
{
	struct gc_handle_kind *kind = &table->kinds[entry->kind];
	bool is_buried = entry->among_dead.tqe_prev;

	if (is_buried) {
		TAILQ_REMOVE(&kind->dead, entry, among_dead);
		kind->dead_count--;
	}
	if (entry->node.key)
		gc_map_remove(&table->map, &entry->node);
	gc_handle_unpin(table, entry);
}

void gc_handle_unpin(struct gc_handle_table *table, struct gc_handle_entry *entry)
{
	if (--entry->pins)
		return;
	if (table->on_recycle)
		table->on_recycle(entry);
	gc_pool_give(&table->kinds[entry->kind].records, entry);
}
