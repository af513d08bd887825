#include "base/map.h"

#include "base/memory.h"

enum { FIRST_BITS = 8, SPARSE_COUNT = 4096 };

struct gc_map_node *gc_no_buckets[2];

uint64_t gc_hash_text(uint64_t hash, const char *text)
{
	for (; text && *text; text++)
		hash = gc_hash_word(hash, (unsigned char)*text);
	return gc_hash_word(hash, 1);
}

static size_t bucket_count(const struct gc_map *map)
{
	return map->table != gc_no_buckets ? (size_t)1 << (64 - map->shift) : 0;
}

static void link_node(struct gc_map_node **table, unsigned shift, struct gc_map_node *node)
{
	struct gc_map_node **bucket = gc_map_bucket(table, shift, node->key);

	gc_store(node->next, *bucket);
	gc_store(*bucket, node);
}

static void grow(struct gc_map *map)
{
	struct gc_map_node **old = map->table;
	unsigned shift = old != gc_no_buckets ? map->shift - 1 : 64 - FIRST_BITS;
	struct gc_map_node **table = gc_zalloc_forever(sizeof(void *) << (64 - shift));

	if (!table)
		return;
	for (size_t i = 0; i < bucket_count(map); i++) {
		for (struct gc_map_node *node = old[i], *next; node; node = next) {
			next = node->next;
			link_node(table, shift, node);
		}
	}
	gc_store(map->table, table);
	gc_store(map->shift, shift);
}

bool gc_map_insert(struct gc_map *map, struct gc_map_node *node, uintptr_t key)
{
	/* A collision is one more cache miss, so a map is kept sparse while that costs little. */
	if (map->count * (map->count < SPARSE_COUNT ? 4 : 1) >= bucket_count(map))
		grow(map);
	if (map->table == gc_no_buckets)
		return false;
	gc_store(node->key, key);
	link_node(map->table, map->shift, node);
	map->count++;
	return true;
}

void gc_map_remove(struct gc_map *map, struct gc_map_node *node)
{
	struct gc_map_node **link = gc_map_bucket(map->table, map->shift, node->key);

	while (*link != node)
		link = &(*link)->next;
	gc_store(*link, node->next);
	gc_store(node->key, 0);
	map->count--;
}

struct gc_map_node *gc_map_next(const struct gc_map *map, const struct gc_map_node *node)
{
	struct gc_map_node **table = map->table;

	if (node && node->next)
		return node->next;

	size_t i = node ? (size_t)(gc_map_bucket(table, map->shift, node->key) - table) + 1 : 0;
	for (; i < bucket_count(map); i++)
		if (table[i])
			return table[i];
	return NULL;
}
