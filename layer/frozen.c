#include "layer/frozen.h"

#include <endian.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

#include "base/hash.h"
#include "base/number.h"
#include "base/stat.h"
#include "base/vector.h"

struct frozen_link_name frozen_link_name(uint64_t id)
{
	struct frozen_link_name name;

	stpcpy(stpcpy(name.text, FROZEN_LINK), decimal(id).text);
	return name;
}

uint64_t frozen_hash_name(uint64_t id, const char *name)
{
	return hash_bytes(name, strlen(name), id);
}

uint32_t frozen_check_slot(const struct frozen_slot *slot, uint64_t position)
{
	return htole32((uint32_t)hash_bytes(slot, offsetof(struct frozen_slot, check), position));
}

int frozen_open(struct frozen_index *index, struct host_fd sandbox)
{
	scoped_fd file = HOST_FD_NONE;
	struct statx status;
	int err = host_fd_open_at(sandbox, frozen_link_name(index->layer.id).text,
				  O_RDONLY | O_NOFOLLOW | O_NONBLOCK, &file);

	if (err == 0)
		err = stat_descriptor(file, &status);
	if (err != 0 || status.stx_size / sizeof(struct frozen_slot) < index->layer.slots)
		return err == 0 || err == -ENOENT ? -EBADMSG : err;

	const void *bytes = mmap(NULL, status.stx_size, PROT_READ, MAP_PRIVATE, file.raw, 0);

	if (bytes == MAP_FAILED)
		return last_error();
	index->bytes = bytes;
	index->size = status.stx_size;
	index->is_taken = calloc(index->layer.slots, sizeof(bool));
	return index->is_taken ? 0 : -ENOMEM;
}

void frozen_close(struct frozen_index *index)
{
	if (index->bytes)
		munmap((void *)index->bytes, index->size);
	free(index->is_taken);
	*index = (struct frozen_index){0};
}

/* The slots end the file. */
static int read_slot(const struct frozen_index *index, uint64_t position, struct frozen_slot *out)
{
	struct frozen_slot slot;

	if (position >= index->layer.slots)
		return -EBADMSG;
	memcpy(&slot, index->bytes + index->size - (index->layer.slots - position) * sizeof(slot),
	       sizeof(slot));
	*out = (struct frozen_slot){le64toh(slot.key), le64toh(slot.detail), le32toh(slot.place),
				    0};
	return slot.check == frozen_check_slot(&slot, position) ? 0 : -EBADMSG;
}

/* Returns the position of the first slot that does not come before these two numbers. */
static int64_t search(const struct frozen_index *index, uint64_t key, uint64_t detail)
{
	uint64_t first = 0;

	for (uint64_t end = index->layer.slots; first < end;) {
		const uint64_t middle = first + (end - first) / 2;
		struct frozen_slot slot;

		if (read_slot(index, middle, &slot) < 0)
			return -EBADMSG;
		if (slot.key != key ? slot.key < key : slot.detail < detail)
			first = middle + 1;
		else
			end = middle;
	}
	return (int64_t)first;
}

static int take_frame(struct frozen_index *index, uint64_t position)
{
	struct frozen_slot slot;

	if (read_slot(index, position, &slot) < 0 || slot.place >= index->size)
		return -EBADMSG;
	if (index->is_taken[position])
		return 0;

	const int err = journal_parse_frame(index->bytes + slot.place, index->size - slot.place,
					    index->take, index->self);

	index->is_taken[position] = err == 0;
	return err;
}

/* Another name with the same hash is taken too, which does no harm. */
int frozen_take_name(struct frozen_index *index, uint64_t directory, const char *name)
{
	if (!frozen_may_have(index, directory))
		return 0;

	const uint64_t hash = name ? frozen_hash_name(index->layer.id, name) : 0;
	int64_t position = search(index, directory, hash);
	int err = position < 0 ? (int)position : 0;
	struct frozen_slot slot;

	while (err == 0 && (uint64_t)position < index->layer.slots &&
	       (err = read_slot(index, (uint64_t)position, &slot)) == 0 && slot.key == directory &&
	       (!name || slot.detail == hash))
		err = take_frame(index, (uint64_t)position++);
	return err;
}

int frozen_take_node(struct frozen_index *index, uint64_t id)
{
	scoped_vector VECTOR(uint32_t) way = {0};
	int err = 0;

	for (uint64_t below = index->size; frozen_may_have(index, id);) {
		const int64_t position = search(index, id | FROZEN_NODE_KEY, 0);
		struct frozen_slot node = {0};
		struct frozen_slot name;

		if ((uint64_t)position != index->layer.slots &&
		    read_slot(index, (uint64_t)position, &node) < 0)
			return -EBADMSG;
		if (node.key != (id | FROZEN_NODE_KEY))
			break;
		/* A directory's frame comes before those of its names, so the way has no loop. */
		if (read_slot(index, node.place, &name) < 0 || name.place >= below)
			return -EBADMSG;
		if (index->is_taken[node.place])
			break;
		if (!vector_push(&way, node.place))
			return -ENOMEM;
		below = name.place;
		id = name.key;
	}
	while (err == 0 && way.count > 0)
		err = take_frame(index, way.items[--way.count]);
	return err;
}

int frozen_take_for(struct frozen_index *index, const struct record *record)
{
	return frozen_take_node(index, record->entry.directory)
		       ?: frozen_take_name(index, record->entry.directory, record->entry.name)
		       ?: frozen_take_node(index, record->id);
}

int frozen_take_all(struct frozen_index *index)
{
	struct frozen_slot slot;
	int err = 0;

	for (uint64_t i = 0, directory = 0; i < index->layer.slots && err == 0; i++) {
		err = read_slot(index, i, &slot);
		if (err < 0 || (slot.key & FROZEN_NODE_KEY) || slot.key == directory)
			continue;
		directory = slot.key;
		err = frozen_take_node(index, directory)
			      ?: frozen_take_name(index, directory, NULL);
	}
	return err;
}
