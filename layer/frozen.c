#include "layer/frozen.h"

#include <endian.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

#include "base/hash.h"
#include "base/number.h"
#include "base/stat.h"

struct frozen_link_name frozen_link_name(uint64_t id)
{
	struct frozen_link_name name;

	stpcpy(stpcpy(name.text, FROZEN_LINK), decimal(id).text);
	return name;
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
	/* calloc() may clear every page, and so take longer the more the layer holds. */
	index->is_taken = mmap(NULL, index->size / LEAST_FRAME_BYTES + 1, PROT_READ | PROT_WRITE,
			       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	return index->is_taken != MAP_FAILED ? 0 : -ENOMEM;
}

void frozen_close(struct frozen_index *index)
{
	if (index->bytes) {
		munmap((void *)index->bytes, index->size);
		munmap(index->is_taken, index->size / LEAST_FRAME_BYTES + 1);
	}
	*index = (struct frozen_index){0};
}

/* The slots end the file. */
int frozen_read_slot(const struct frozen_index *index, uint64_t position, struct frozen_slot *out)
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

int64_t frozen_search(const struct frozen_index *index, uint64_t key, uint64_t detail)
{
	uint64_t first = 0;

	for (uint64_t end = index->layer.slots; first < end;) {
		const uint64_t middle = first + (end - first) / 2;
		struct frozen_slot slot;

		if (frozen_read_slot(index, middle, &slot) < 0)
			return -EBADMSG;
		if (slot.key != key ? slot.key < key : slot.detail < detail)
			first = middle + 1;
		else
			end = middle;
	}
	return (int64_t)first;
}

int frozen_take_frame(struct frozen_index *index, uint64_t offset)
{
	if (offset >= index->size)
		return -EBADMSG;
	if (frozen_is_taken(index, offset))
		return 0;

	struct wire_reader file = {index->bytes + offset, index->size - offset, false};
	const int err = journal_take_frame(&(struct journal){.version = JOURNAL_VERSION}, &file,
					   index->take, index->self);

	index->is_taken[offset / LEAST_FRAME_BYTES] = err == 0;
	if (index->log)
		vector_push(index->log, (uint32_t)offset);
	return err;
}

/* Another name with the same hash is taken too, which does no harm. */
int frozen_take_name(struct frozen_index *index, uint64_t directory, const char *name)
{
	if (!frozen_may_have(index, directory))
		return 0;

	const uint64_t hash = name ? hash_bytes(name, strlen(name), index->layer.id) : 0;
	int64_t position = frozen_search(index, directory, hash);
	int err = position < 0 ? (int)position : 0;
	struct frozen_slot slot;

	while (err == 0 && (uint64_t)position < index->layer.slots &&
	       (err = frozen_read_slot(index, (uint64_t)position++, &slot)) == 0 &&
	       slot.key == directory && (!name || slot.detail == hash))
		err = frozen_take_frame(index, slot.place);
	return err;
}

int frozen_take_all(struct frozen_index *index)
{
	const size_t end = index->size - index->layer.slots * sizeof(struct frozen_slot);
	int err = 0;

	for (size_t at = JOURNAL_HEADER_BYTES; at < end && err == 0;) {
		err = frozen_take_frame(index, at);
		at += JOURNAL_FRAME_HEADER_BYTES +
		      wire_get_u32(&(struct wire_reader){index->bytes + at, end - at, false});
	}
	return err;
}
