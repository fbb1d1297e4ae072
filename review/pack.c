#include "review/pack.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/text.h"
#include "base/vector.h"

enum {
	PACK_HEADER_SIZE = 12,
	FANOUT_SIZE = 256,
	LONGEST_CHAIN = 10000, /* Git makes none over 4095 */
	CACHE_SLOTS = 1021,
	CACHE_BYTES = 96 << 20,
};

#define IS_LARGE_OFFSET 0x80000000U

struct cached {
	const struct pack *pack;
	uint64_t offset;
	struct stored_object object;
};

struct pack {
	struct wire_reader data; /* with no checksum */
	struct wire_reader index;
	size_t count;
	struct wire_reader fanout;
	struct wire_reader ids;
	struct wire_reader crcs;
	struct wire_reader offsets;
	struct wire_reader large_offsets;
};

/* What has just been read is often the base of the next delta. All packs share this memory. */
static struct {
	struct cached slots[CACHE_SLOTS];
	size_t bytes;
} cache;

struct entry {
	uint64_t offset;
	git_object_t type;
	uint64_t size; /* of what is deflated */
	uint64_t base; /* 0 unless it is a delta */
	struct wire_reader deflated;
};

struct chain {
	VECTOR_FIELDS(struct entry);
};

int mapping_open(struct host_fd file, struct wire_reader *out)
{
	struct stat status;

	if (fstat(file.raw, &status) < 0)
		return last_error();
	if (status.st_size == 0)
		return -EBADMSG;

	const void *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file.raw, 0);

	if (bytes == MAP_FAILED)
		return last_error();
	*out = (struct wire_reader){bytes, (size_t)status.st_size, false};
	return 0;
}

void mapping_close(struct wire_reader *mapping)
{
	if (mapping->next)
		munmap((void *)mapping->next, mapping->left);
	*mapping = (struct wire_reader){0};
}

static uint64_t number_at(struct wire_reader table, size_t width, uint64_t position)
{
	bytes_get_part(&table, width * position);
	return bytes_get_number(&table, width);
}

struct pack *pack_open(struct wire_reader data, struct wire_reader index)
{
	struct pack pack = {.data = bytes_get_part(&data, data.left - SHA256_SIZE), .index = index};
	struct wire_reader header = pack.data;

	if (!bytes_skip(&index, "\377tOc") || bytes_get_number(&index, 4) != 2 ||
	    !bytes_skip(&header, "PACK") || (bytes_get_number(&header, 4) | 1) != 3)
		return NULL;
	pack.count = bytes_get_number(&header, 4);
	pack.fanout = bytes_get_part(&index, 4 * (size_t)FANOUT_SIZE);
	pack.ids = bytes_get_part(&index, pack.count * SHA256_SIZE);
	pack.crcs = bytes_get_part(&index, pack.count * 4);
	pack.offsets = bytes_get_part(&index, pack.count * 4);
	pack.large_offsets = bytes_get_part(&index, index.left - 2 * (size_t)SHA256_SIZE);
	if (header.failed || index.failed || memcmp(index.next, data.next, SHA256_SIZE) != 0)
		return NULL;
	return memcpy(must_have(malloc(sizeof(pack))), &pack, sizeof(pack));
}

static void cache_clear(void)
{
	for (size_t i = 0; i < CACHE_SLOTS; i++)
		free(cache.slots[i].object.content);
	memset(&cache, 0, sizeof(cache));
}

static const struct stored_object *cache_find(const struct pack *pack, uint64_t offset)
{
	const struct cached *slot = &cache.slots[offset % CACHE_SLOTS];

	return slot->pack == pack && slot->offset == offset ? &slot->object : NULL;
}

/* Takes ownership of the content. The result lasts until the next is added. */
static const struct stored_object *cache_add(const struct pack *pack, uint64_t offset,
					     struct stored_object object)
{
	struct cached *slot = &cache.slots[offset % CACHE_SLOTS];

	if (cache.bytes > CACHE_BYTES)
		cache_clear();
	cache.bytes += object.size - slot->object.size;
	free(slot->object.content);
	*slot = (struct cached){pack, offset, object};
	return &slot->object;
}

void pack_close(struct pack *pack)
{
	if (pack)
		cache_clear();
	free(pack);
}

static uint64_t offset_at(const struct pack *pack, size_t position)
{
	const uint64_t offset = number_at(pack->offsets, 4, position);

	return offset & IS_LARGE_OFFSET
		       ? number_at(pack->large_offsets, 8, offset & ~IS_LARGE_OFFSET)
		       : offset;
}

static int compare_ids(const void *left, const void *right)
{
	return memcmp(left, right, SHA256_SIZE);
}

uint64_t pack_find(const struct pack *pack, const struct full_id *id)
{
	const uint8_t *found = bsearch(id, pack->ids.next, pack->count, SHA256_SIZE, compare_ids);

	return found ? offset_at(pack, (size_t)(found - pack->ids.next) / SHA256_SIZE) : 0;
}

/* Seven bits in each byte, the least significant first. */
static uint64_t get_size(struct wire_reader *in)
{
	uint64_t size = 0;
	uint8_t byte = 0x80;

	for (unsigned shift = 0; byte & 0x80; shift += 7) {
		in->failed |= shift >= 56;
		byte = wire_get_u8(in);
		size |= (uint64_t)(byte & 0x7f) << shift;
	}
	return size;
}

static bool get_entry(const struct pack *pack, uint64_t offset, struct entry *out)
{
	struct wire_reader in = pack->data;

	bytes_get_part(&in, offset);

	const uint8_t first = wire_get_u8(&in);

	*out = (struct entry){.offset = offset, .type = first >> 4 & 7, .size = first & 15};
	if (first & 0x80)
		out->size |= get_size(&in) << 4;
	if (out->type == GIT_OBJECT_OFS_DELTA) {
		const uint64_t distance = bytes_get_varint(&in);

		out->base = distance < offset ? offset - distance : 0;
	} else if (out->type == GIT_OBJECT_REF_DELTA) {
		const struct full_id id = bytes_get_id(&in, SHA256_SIZE);

		out->base = pack_find(pack, &id);
	}
	out->deflated = in;
	return !in.failed && offset >= PACK_HEADER_SIZE &&
	       (out->base || (out->type >= GIT_OBJECT_COMMIT && out->type <= GIT_OBJECT_TAG));
}

/* From the entry at `offset` down to one that is no delta, or whose base is in the cache. */
static bool get_chain(const struct pack *pack, uint64_t offset, struct chain *out)
{
	struct entry entry;

	do {
		if (out->count == LONGEST_CHAIN || !get_entry(pack, offset, &entry) ||
		    !vector_push(out, entry))
			return false;
		offset = entry.base;
	} while (offset && !cache_find(pack, offset));
	return true;
}

/* Each of the first `width` bits says whether a byte of the number follows. */
static uint64_t get_sparse_number(struct wire_reader *in, unsigned present, unsigned width)
{
	uint64_t value = 0;

	for (unsigned i = 0; i < width; i++) {
		if (present >> i & 1)
			value |= (uint64_t)wire_get_u8(in) << (8 * i);
	}
	return value;
}

/* An instruction has new bytes, or names a part of the base. */
static struct wire_reader get_piece(struct wire_reader *delta, struct wire_reader base)
{
	const uint8_t code = wire_get_u8(delta);

	delta->failed |= code == 0;
	if (!(code & 0x80))
		return bytes_get_part(delta, code);
	bytes_get_part(&base, get_sparse_number(delta, code, 4));

	const uint64_t size = get_sparse_number(delta, code >> 4, 3);

	return bytes_get_part(&base, size ? size : 0x10000);
}

static bool apply_delta(struct wire_reader delta, const struct stored_object *base,
			struct stored_object *out)
{
	const bool fits_base = get_size(&delta) == base->size;
	const uint64_t size = get_size(&delta);
	scoped_free uint8_t *content = fits_base ? malloc(size + 1) : NULL;
	size_t filled = 0;

	while (content && delta.left > 0 && !delta.failed) {
		const struct wire_reader piece =
			get_piece(&delta, (struct wire_reader){base->content, base->size, false});

		if (piece.failed || piece.left > size - filled)
			return false;
		memcpy(content + filled, piece.next, piece.left);
		filled += piece.left;
	}
	if (!content || delta.failed || filled != size)
		return false;
	*out = (struct stored_object){base->type, size, move_pointer(&content)};
	return true;
}

/* Its base must be in the cache. */
static const struct stored_object *unpack_entry(const struct pack *pack, struct entry *entry)
{
	scoped_free uint8_t *bytes = malloc(entry->size + 1);
	struct stored_object object = {entry->type, entry->size, NULL};

	if (!bytes || !bytes_inflate(&entry->deflated, bytes, entry->size))
		return NULL;
	if (!entry->base)
		object.content = move_pointer(&bytes);
	else if (!apply_delta((struct wire_reader){bytes, entry->size, false},
			      cache_find(pack, entry->base), &object))
		return NULL;
	return cache_add(pack, entry->offset, object);
}

/* The result lies in the cache. `end` gets the offset after the entry. */
static const struct stored_object *unpack(const struct pack *pack, uint64_t offset, uint64_t *end)
{
	scoped_vector struct chain chain = {0};
	const struct stored_object *object = NULL;

	if (!get_chain(pack, offset, &chain))
		return NULL;
	for (size_t i = chain.count; i-- > 0;) {
		object = unpack_entry(pack, &chain.items[i]);
		if (!object)
			return NULL;
		*end = pack->data.left - chain.items[i].deflated.left;
	}
	return object;
}

bool pack_read(struct pack *pack, uint64_t offset, struct stored_object *out)
{
	uint64_t end;
	const struct stored_object *object = unpack(pack, offset, &end);
	uint8_t *copy = object ? malloc(object->size + 1) : NULL;

	if (copy)
		*out = (struct stored_object){object->type, object->size,
					      memcpy(copy, object->content, object->size)};
	return copy != NULL;
}

bool pack_read_header(struct pack *pack, uint64_t offset, struct stored_object *out)
{
	scoped_vector struct chain chain = {0};
	uint8_t start[20];

	if (!get_chain(pack, offset, &chain))
		return false;

	const struct entry *last = &chain.items[chain.count - 1];

	*out = (struct stored_object){last->base ? cache_find(pack, last->base)->type : last->type,
				      chain.items[0].size, NULL};
	if (!chain.items[0].base)
		return true;

	struct wire_reader delta =
		bytes_inflate_start(chain.items[0].deflated, start, sizeof(start));

	get_size(&delta);
	out->size = get_size(&delta);
	return !delta.failed;
}

static bool ends_with_checksum(const uint8_t *bytes, size_t size_before)
{
	return compare_ids(full_id_hash(SHA256_SIZE, bytes, size_before).bytes,
			   bytes + size_before) == 0;
}

static bool has_ordered_ids(const struct pack *pack)
{
	size_t position = 0;

	for (size_t first = 0; first < FANOUT_SIZE; first++) {
		for (; position < pack->count && pack->ids.next[position * SHA256_SIZE] == first;
		     position++) {
			const uint8_t *id = pack->ids.next + position * SHA256_SIZE;

			if (position > 0 && compare_ids(id - SHA256_SIZE, id) >= 0)
				return false;
		}
		if (number_at(pack->fanout, 4, first) != position)
			return false;
	}
	return position == pack->count;
}

/* Returns the offset after the entry, or 0. */
static uint64_t verify_entry(const struct pack *pack, uint64_t offset)
{
	uint64_t end = 0;
	const struct stored_object *object = unpack(pack, offset, &end);

	if (!object || (object->type != GIT_OBJECT_BLOB && object->size > LARGEST_STRUCTURE))
		return 0;

	const struct full_id id = full_id_of_object(
		SHA256_SIZE, git_object_type2string(object->type), object->content, object->size);
	const uint8_t *found = bsearch(&id, pack->ids.next, pack->count, SHA256_SIZE, compare_ids);
	const size_t position = found ? (size_t)(found - pack->ids.next) / SHA256_SIZE : 0;

	return found && offset_at(pack, position) == offset &&
			       number_at(pack->crcs, 4, position) ==
				       crc32_z(0, pack->data.next + offset, end - offset)
		       ? end
		       : 0;
}

/* As many entries as the index has rows, and each with a row of its own, account for all rows. */
bool pack_verify(struct pack *pack)
{
	uint64_t offset = PACK_HEADER_SIZE;

	if (!ends_with_checksum(pack->data.next, pack->data.left) ||
	    !ends_with_checksum(pack->index.next, pack->index.left - SHA256_SIZE) ||
	    !has_ordered_ids(pack))
		return false;
	for (size_t i = 0; i < pack->count && offset; i++)
		offset = verify_entry(pack, offset);
	return offset == pack->data.left;
}
