/*
 * A table of the handles that an API has handed out. Live and dead handles of every kind share one table, so that a
 * dead handle, or one of the wrong kind, is recognized.
 *
 * A dead record stays until its address is reused or enough others of its kind have died. Records come from pools, so
 * a reader needs no lock. Writers hold GC_LOCK_STATE.
 */
#pragma once

#include <sys/queue.h>

#include "base/map.h"
#include "base/memory.h"

/* Kinds are numbered from 1. */
enum { GC_MOST_HANDLE_KINDS = 24 };

/* The first member of each kind's record. */
struct gc_handle_entry {
	struct gc_map_node node;
	uint8_t live_kind; /* 0 once it is dead, so that one comparison tests both */
	uint8_t kind;
	uint32_t pins;	 /* a pinned record is not reused, even after it has left the table, which holds one pin */
	uint64_t serial; /* tells apart the objects that have had this record, and orders their creation */
	TAILQ_ENTRY(gc_handle_entry) among_dead;
};

struct gc_handle_table {
	struct gc_map map;
	/* Frees what a record points to, just before the record is given up. May be NULL. */
	void (*on_recycle)(struct gc_handle_entry *entry);
	uint64_t last_serial;
	struct gc_handle_kind {
		struct gc_pool records;
		TAILQ_HEAD(, gc_handle_entry) dead; /* oldest first */
		size_t dead_count;
	} kinds[GC_MOST_HANDLE_KINDS];
};

/* The record at `key`, of any kind, live or dead. It may miss one while another thread changes the table. */
GC_INLINE void *gc_handle_peek(const struct gc_handle_table *table, uintptr_t key)
{
	return gc_map_find(&table->map, key);
}

/* The same, but sure. Takes GC_LOCK_STATE on a miss. */
void *gc_handle_at(const struct gc_handle_table *table, uintptr_t key);

/* A live copy of `draft`, a whole record of `size` bytes with its kind set. It has no key yet. May be NULL. */
void *gc_handle_new(struct gc_handle_table *table, struct gc_handle_entry *draft, size_t size);
/* Keeps the record of a handle that has died, for as long as there is room. */
void gc_handle_bury(struct gc_handle_table *table, struct gc_handle_entry *entry);
/* Drops a record from the table, buried or not. */
void gc_handle_drop(struct gc_handle_table *table, struct gc_handle_entry *entry);
void gc_handle_unpin(struct gc_handle_table *table, struct gc_handle_entry *entry);
