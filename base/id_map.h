/* A hash table from a pair of numbers to a pointer. The owner does the locking. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct file_id {
	uint64_t device;
	uint64_t inode;
};

struct id_map_slot {
	struct file_id key;
	void *value; /* NULL: unused */
};

/* Starts zeroed, but for the seed. */
struct id_map {
	struct id_map_slot *slots;
	size_t capacity;
	size_t count;
	uint64_t seed;
};

static inline bool same_file(struct file_id left, struct file_id right)
{
	return left.device == right.device && left.inode == right.inode;
}

void *id_map_get(const struct id_map *map, struct file_id key);
/* Replaces any earlier value. */
int id_map_put(struct id_map *map, struct file_id key, void *value);
void id_map_remove(struct id_map *map, struct file_id key);
void id_map_retain(struct id_map *map, bool (*keep)(void *value));
void id_map_free(struct id_map *map);

/* For a map whose keys are single numbers. */
static inline struct file_id number_key(uint64_t number)
{
	return (struct file_id){.inode = number};
}
