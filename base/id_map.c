#include "base/id_map.h"

#include <errno.h>
#include <stdlib.h>

#include "base/hash.h"

static size_t first_choice(const struct id_map *map, struct file_id key)
{
	return hash_bytes(&key, sizeof(key), map->seed ^ hash_secret) & (map->capacity - 1);
}

/* The slot that has the key, or the free one where it would go. */
static struct id_map_slot *probe(const struct id_map *map, struct file_id key)
{
	size_t index = first_choice(map, key);

	while (map->slots[index].value && !same_file(map->slots[index].key, key))
		index = (index + 1) & (map->capacity - 1);
	return &map->slots[index];
}

void *id_map_get(const struct id_map *map, struct file_id key)
{
	return map->count > 0 ? probe(map, key)->value : NULL;
}

static int grow(struct id_map *map)
{
	struct id_map larger = *map;

	larger.capacity = map->capacity ? map->capacity * 2 : 64;
	larger.slots = calloc(larger.capacity, sizeof(*larger.slots));
	if (!larger.slots)
		return -ENOMEM;
	for (size_t i = 0; i < map->capacity; i++) {
		if (map->slots[i].value)
			*probe(&larger, map->slots[i].key) = map->slots[i];
	}
	free(map->slots);
	*map = larger;
	return 0;
}

int id_map_put(struct id_map *map, struct file_id key, void *value)
{
	if (map->count * 4 >= map->capacity * 3 && grow(map) < 0)
		return -ENOMEM;

	struct id_map_slot *slot = probe(map, key);

	map->count += !slot->value;
	*slot = (struct id_map_slot){key, value};
	return 0;
}

/* Closes the gap, so that no probe ends early at it. */
static void vacate(struct id_map *map, size_t gap)
{
	size_t mask = map->capacity - 1;

	for (size_t next = (gap + 1) & mask; map->slots[next].value; next = (next + 1) & mask) {
		size_t displacement = (next - first_choice(map, map->slots[next].key)) & mask;

		if (displacement >= ((next - gap) & mask)) {
			map->slots[gap] = map->slots[next];
			gap = next;
		}
	}
	map->slots[gap].value = NULL;
	map->count--;
}

void id_map_remove(struct id_map *map, struct file_id key)
{
	if (id_map_get(map, key))
		vacate(map, (size_t)(probe(map, key) - map->slots));
}

void id_map_retain(struct id_map *map, bool (*keep)(void *value))
{
	for (size_t i = 0; i < map->capacity; i++) {
		while (map->slots[i].value && !keep(map->slots[i].value))
			vacate(map, i);
	}
}

void id_map_free(struct id_map *map)
{
	free(map->slots);
	*map = (struct id_map){.seed = map->seed};
}
