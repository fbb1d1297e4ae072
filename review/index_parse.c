/* The bytes of one index file. */
#include <ctype.h>
#include <string.h>

#include "review/index_file.h"

enum {
	/* Version 4 shortens paths, so a small file could stand for far more of them. */
	MOST_PATH_BYTES = 512 << 20,
	ALIGNMENT = 8,
	EXTENSION_HEADER_SIZE = 8,
};

struct parser {
	struct wire_reader in;
	struct index_file *index;
	size_t id_size;
	uint64_t version;
	size_t path_bytes;
	VECTOR(size_t) offsets; /* of the entries, and of their end */
};

static void parser_free(struct parser *parser)
{
	free(parser->offsets.items);
}

static size_t offset_of(const struct parser *parser)
{
	return (size_t)((const char *)parser->in.next - parser->index->bytes);
}

static uint32_t get_word(struct wire_reader *in)
{
	return (uint32_t)bytes_get_number(in, 4);
}

static void get_status(struct wire_reader *in, git_index_entry *out)
{
	out->ctime.seconds = (int32_t)get_word(in);
	out->ctime.nanoseconds = get_word(in);
	out->mtime.seconds = (int32_t)get_word(in);
	out->mtime.nanoseconds = get_word(in);
	out->dev = get_word(in);
	out->ino = get_word(in);
	out->mode = get_word(in);
	out->uid = get_word(in);
	out->gid = get_word(in);
	out->file_size = get_word(in);
}

static void put_status(struct wire_writer *out, const git_index_entry *entry)
{
	const uint32_t words[] = {(uint32_t)entry->ctime.seconds,
				  entry->ctime.nanoseconds,
				  (uint32_t)entry->mtime.seconds,
				  entry->mtime.nanoseconds,
				  entry->dev,
				  entry->ino,
				  entry->mode,
				  entry->uid,
				  entry->gid,
				  entry->file_size};

	for (size_t i = 0; i < ARRAY_LENGTH(words); i++)
		bytes_put_number(out, 4, words[i]);
}

static size_t padding_after(size_t entry_size)
{
	return (ALIGNMENT - entry_size % ALIGNMENT) % ALIGNMENT;
}

static uint16_t length_flags(const char *path)
{
	return (uint16_t)strnlen(path, GIT_INDEX_ENTRY_NAMEMASK);
}

static char *get_path(struct parser *parser, size_t start)
{
	const struct index_file *index = parser->index;
	const char *last = parser->version == 4 && index->count > 0
				   ? index->items[index->count - 1].plain.path
				   : "";
	const size_t length = strlen(last);
	const uint64_t cut = parser->version == 4 ? bytes_get_varint(&parser->in) : 0;
	const struct wire_reader rest = bytes_get_until(&parser->in, '\0');
	const size_t kept = cut <= length ? length - cut : 0;
	char *path = must_have(calloc(kept + rest.left + 1, 1));

	memcpy(mempcpy(path, last, kept), rest.next, rest.left);
	if (parser->version < 4)
		bytes_get_part(&parser->in, padding_after(offset_of(parser) - start));
	parser->path_bytes += kept + rest.left;
	parser->in.failed |= cut > length || parser->path_bytes > MOST_PATH_BYTES;
	return path;
}

static void get_entry(struct parser *parser)
{
	struct wire_reader *in = &parser->in;
	const size_t start = offset_of(parser);
	struct index_entry entry = {0};
	git_index_entry *plain = &entry.plain;

	get_status(in, plain);
	entry.id = bytes_get_id(in, parser->id_size);
	plain->flags = (uint16_t)bytes_get_number(in, 2);
	if (plain->flags & GIT_INDEX_ENTRY_EXTENDED)
		plain->flags_extended = (uint16_t)bytes_get_number(in, 2);
	plain->path = get_path(parser, start);
	in->failed |= (plain->flags_extended & ~GIT_INDEX_ENTRY_EXTENDED_FLAGS) ||
		      (plain->flags & GIT_INDEX_ENTRY_NAMEMASK) != length_flags(plain->path);
	if (!vector_push(parser->index, entry) || !vector_push(&parser->offsets, start))
		must_have(NULL);
}

/* Git starts each block of version 4 with no path to build on. */
static bool starts_afresh(const struct parser *parser, size_t position)
{
	const struct index_entry *entry = &parser->index->items[position];
	const char *end = parser->index->bytes + parser->offsets.items[position + 1];
	const size_t length = strlen(entry->plain.path);
	const size_t fixed =
		40 + parser->id_size + (entry->plain.flags & GIT_INDEX_ENTRY_EXTENDED ? 4 : 2);
	const char *start = parser->index->bytes + parser->offsets.items[position] + fixed;
	struct wire_reader name = {(const uint8_t *)start, (size_t)(end - start), false};

	bytes_get_varint(&name);
	return name.left == length + 1;
}

/* With several threads, Git reads the entries from where this table says. */
static bool offsets_agree(const struct parser *parser, struct wire_reader table)
{
	size_t position = 0;

	if (get_word(&table) != 1)
		return false;
	while (table.left > 0 && !table.failed) {
		if (position >= parser->index->count ||
		    get_word(&table) != parser->offsets.items[position] ||
		    (parser->version == 4 && !starts_afresh(parser, position)))
			return false;
		position += get_word(&table);
	}
	return !table.failed && position == parser->index->count;
}

/* Git looks for this one from the file's end, and reads the other extensions from where it says. */
static bool end_of_entries_agrees(const struct parser *parser)
{
	struct wire_reader rest = parser->in;
	const size_t size = EXTENSION_HEADER_SIZE + 4 + parser->id_size;
	const size_t before_end = offset_of(parser) + rest.left;

	if (before_end < size)
		return true;
	rest = (struct wire_reader){rest.next + rest.left - size, size, false};
	return !bytes_skip(&rest, "EOIE") || get_word(&rest) != size - EXTENSION_HEADER_SIZE ||
	       get_word(&rest) == offset_of(parser);
}

static bool take_once(struct wire_reader *slot, struct wire_reader content)
{
	const bool is_first = !slot->next;

	*slot = content;
	return is_first;
}

/* One whose name starts with a capital may be passed over. */
static bool get_extension(struct parser *parser)
{
	struct wire_reader name = bytes_get_part(&parser->in, 4);
	const struct wire_reader content = bytes_get_part(&parser->in, get_word(&parser->in));

	if (bytes_skip(&name, "TREE"))
		return take_once(&parser->index->cached_trees, content);
	if (bytes_skip(&name, "link"))
		return take_once(&parser->index->link, content);
	if (bytes_skip(&name, "IEOT"))
		return offsets_agree(parser, content);
	return bytes_skip(&name, "sdir") || isupper(wire_get_u8(&name));
}

static bool get_checksum(struct parser *parser, size_t size)
{
	struct index_file *index = parser->index;
	struct wire_reader whole = {(const uint8_t *)index->bytes, size, false};

	parser->in = bytes_get_part(&whole, size - parser->id_size);
	index->checksum = bytes_get_id(&whole, parser->id_size);
	if (whole.failed || full_id_is_zero(&index->checksum))
		return !whole.failed;

	const struct full_id sum = full_id_hash(parser->id_size, parser->in.next, parser->in.left);

	return full_id_equal(&sum, &index->checksum);
}

bool index_file_parse(char *bytes, size_t size, size_t id_size, struct index_file *out)
{
	__attribute__((cleanup(parser_free))) struct parser parser = {.index = out,
								      .id_size = id_size};
	struct wire_reader *in = &parser.in;

	out->bytes = bytes;
	if (!get_checksum(&parser, size) || !bytes_skip(in, "DIRC"))
		return false;
	parser.version = get_word(in);
	in->failed |= parser.version < 2 || parser.version > 4;
	for (uint32_t left = get_word(in); left > 0 && !in->failed; left--)
		get_entry(&parser);
	if (in->failed || !vector_push(&parser.offsets, offset_of(&parser)) ||
	    !end_of_entries_agrees(&parser))
		return false;
	while (in->left > 0) {
		if (!get_extension(&parser) || in->failed)
			return false;
	}
	return true;
}

static uint16_t extended_flags(const struct index_entry *entry)
{
	return entry->plain.flags_extended & GIT_INDEX_ENTRY_EXTENDED_FLAGS;
}

static void put_entry(struct wire_writer *out, const struct index_entry *entry, size_t id_size)
{
	const git_index_entry *plain = &entry->plain;
	const size_t start = out->size;

	put_status(out, plain);
	wire_put_raw(out, entry->id.bytes, id_size);
	bytes_put_number(out, 2,
			 (plain->flags & (GIT_INDEX_ENTRY_VALID | GIT_INDEX_ENTRY_STAGEMASK)) |
				 (extended_flags(entry) ? GIT_INDEX_ENTRY_EXTENDED : 0) |
				 length_flags(plain->path));
	if (extended_flags(entry))
		bytes_put_number(out, 2, extended_flags(entry));
	wire_put_raw(out, plain->path, strlen(plain->path) + 1);
	bytes_put_number(out, padding_after(out->size - start), 0);
}

void index_file_encode(const struct index_file *index, size_t id_size, struct wire_writer *out)
{
	bool is_extended = false;

	vector_for_each(entry, index)
		is_extended |= extended_flags(entry) != 0;
	wire_print(out, "DIRC");
	bytes_put_number(out, 4, is_extended ? 3 : 2);
	bytes_put_number(out, 4, index->count);
	vector_for_each(entry, index)
		put_entry(out, entry, id_size);
	wire_put_raw(out, full_id_hash(id_size, out->data, out->size).bytes, id_size);
}
