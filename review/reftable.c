#include "review/reftable.h"

#include <string.h>
#include <zlib.h>

#include "base/text.h"

enum {
	/* Names are shortened and logs deflated, so a small file could stand for far more. */
	MOST_BYTES = 512 << 20,
	LARGEST_BLOCK = (1 << 24) - 1,
	USUAL_BLOCK = 4096,
	BLOCK_HEADER_SIZE = 4,
	POSITIONS_SIZE = 5 * 8, /* in the footer, between its copy of the header and the CRC */
	UPDATE_SIZE = 8,
	MOST_RESTARTS = UINT16_MAX,
};

enum value_type {
	VALUE_NONE,
	VALUE_PLAIN, /* an id, or a log entry */
	VALUE_PEELED,
	VALUE_SYMBOLIC,
};

struct parser {
	size_t id_size;
	const char *prefix;
	struct reftable *table;
	struct wire_writer key;
};

static void free_records(struct reftable_records *records)
{
	vector_for_each(record, records) {
		free(record->name);
		free(record->value);
	}
	vector_clear(records);
}

void reftable_free(struct reftable *table)
{
	free_records(&table->refs);
	free_records(&table->logs);
}

void reftable_add(struct reftable_records *records, struct reftable_record record)
{
	record.name = text_copy(record.name);
	record.sequence = records->count;
	if (record.value)
		record.value =
			memcpy(must_have(calloc(record.size + 1, 1)), record.value, record.size);
	if (!vector_push(records, record))
		must_have(NULL);
}

static size_t header_size(size_t id_size)
{
	return id_size == SHA1_SIZE ? 24 : 28;
}

static struct wire_reader get_string(struct wire_reader *in)
{
	return bytes_get_part(in, bytes_get_varint(in));
}

/* A key starts with a part of the last one. */
static enum value_type get_key(struct parser *parser, struct wire_reader *in)
{
	const uint64_t kept = bytes_get_varint(in);
	const uint64_t more = bytes_get_varint(in);
	const struct wire_reader rest = bytes_get_part(in, more >> 3);

	in->failed |= kept > parser->key.size;
	if (!in->failed)
		parser->key.size = kept;
	wire_put_raw(&parser->key, rest.next, rest.left);
	in->failed |= parser->key.failed || parser->key.size == 0;
	return more & 7;
}

static bool keep(struct parser *parser, struct reftable_records *records, struct wire_reader name,
		 struct reftable_record record)
{
	scoped_free char *own = bytes_text(name);
	scoped_free char *whole = text_format("%s%s", parser->prefix, own);

	record.name = whole;
	parser->table->bytes += sizeof(record) + strlen(whole) + record.size;
	/* No name in one stack may pass for that of a worktree's ref in another. */
	if (text_starts(own, "refs/") || !strchr(own, '/'))
		reftable_add(records, record);
	return strlen(own) == name.left && parser->table->bytes <= MOST_BYTES;
}

static bool get_ref(struct parser *parser, struct wire_reader *in)
{
	const enum value_type type = get_key(parser, in);
	scoped_free char *value = NULL;

	bytes_get_varint(in); /* the update */
	if (type == VALUE_PLAIN || type == VALUE_PEELED) {
		const struct full_id id = bytes_get_id(in, parser->id_size);

		value = text_copy(full_id_text(parser->id_size, &id).text);
		bytes_get_part(in, type == VALUE_PEELED ? parser->id_size : 0);
	} else if (type == VALUE_SYMBOLIC) {
		scoped_free char *target = bytes_text(get_string(in));

		value = text_format(SYMBOLIC_PREFIX "%s", target);
	}
	return !in->failed && type <= VALUE_SYMBOLIC &&
	       keep(parser, &parser->table->refs,
		    (struct wire_reader){parser->key.data, parser->key.size, false},
		    (struct reftable_record){.value = value, .size = value ? strlen(value) : 0});
}

static bool get_log(struct parser *parser, struct wire_reader *in)
{
	const enum value_type type = get_key(parser, in);
	struct wire_reader key = {parser->key.data, parser->key.size, in->failed};
	const struct wire_reader name = bytes_get_until(&key, '\0');
	struct reftable_record record = {.update = ~bytes_get_number(&key, UPDATE_SIZE)};
	const uint8_t *start = in->next;

	if (type == VALUE_PLAIN) {
		bytes_get_part(in, 2 * parser->id_size);
		get_string(in);		 /* the name */
		get_string(in);		 /* the email address */
		bytes_get_varint(in);	 /* the time */
		bytes_get_number(in, 2); /* its zone */
		get_string(in);		 /* the message */
		record.value = (char *)start;
		record.size = (size_t)(in->next - start);
	}
	return !in->failed && !key.failed && key.left == 0 && type <= VALUE_PLAIN &&
	       keep(parser, &parser->table->logs, name, record);
}

/* A table of offsets follows the records, and its length comes last. */
static bool get_records(struct parser *parser, struct wire_reader block,
			bool (*get)(struct parser *, struct wire_reader *))
{
	struct wire_reader end = block;

	bytes_get_part(&end, end.left - 2);

	struct wire_reader records =
		bytes_get_part(&block, block.left - 2 - 3 * bytes_get_number(&end, 2));

	parser->key.size = 0;
	while (records.left > 0) {
		if (!get(parser, &records))
			return false;
	}
	return !records.failed;
}

/* The first block's size includes the `before` bytes of the file's header. */
static bool get_block(struct parser *parser, struct wire_reader *in, size_t before)
{
	const uint8_t type = wire_get_u8(in);
	const uint64_t size = bytes_get_number(in, 3) - BLOCK_HEADER_SIZE - before;

	if (size > LARGEST_BLOCK)
		return false;
	if (type == 'r')
		return get_records(parser, bytes_get_part(in, size), get_ref);
	if (type != 'g') /* the others only speed up a search */
		return (type == 'i' || type == 'o') && !bytes_get_part(in, size).failed;

	scoped_free uint8_t *bytes = must_have(malloc(size + 1));

	parser->table->bytes += size;
	return parser->table->bytes <= MOST_BYTES && bytes_inflate(in, bytes, size) &&
	       get_records(parser, (struct wire_reader){bytes, size, false}, get_log);
}

/* Returns the size of the header, or 0. Git writes version 2 only for SHA-256. */
static size_t get_header(struct wire_reader *in, size_t id_size)
{
	const bool is_sha1 = id_size == SHA1_SIZE;

	return bytes_skip(in, is_sha1 ? "REFT\1" : "REFT\2") &&
			       !bytes_get_part(in, 3 + 2 * UPDATE_SIZE).failed &&
			       (is_sha1 || bytes_skip(in, "s256"))
		       ? header_size(id_size)
		       : 0;
}

bool reftable_parse(struct wire_reader file, size_t id_size, const char *prefix,
		    struct reftable *out)
{
	const uint8_t *header = file.next;
	size_t before = get_header(&file, id_size);
	struct wire_reader blocks = bytes_get_part(&file, file.left - before - POSITIONS_SIZE - 4);
	const struct wire_reader footer = bytes_get_part(&file, before + POSITIONS_SIZE);
	struct parser parser = {id_size, prefix, out, {0}};
	bool is_sound = before > 0 && !file.failed && memcmp(header, footer.next, before) == 0 &&
			bytes_get_number(&file, 4) == crc32_z(0, footer.next, footer.left);

	for (; is_sound && blocks.left > 0; before = 0) {
		is_sound = get_block(&parser, &blocks, before);
		while (is_sound && blocks.left > 0 && *blocks.next == 0)
			wire_get_u8(&blocks);
	}
	wire_writer_free(&parser.key);
	return is_sound;
}

uint64_t reftable_last_update(struct wire_reader file)
{
	bytes_get_part(&file, 8 + UPDATE_SIZE);
	return bytes_get_number(&file, UPDATE_SIZE);
}

static int compare_keys(const struct reftable_record *left, const struct reftable_record *right)
{
	const int order = strcmp(left->name, right->name);

	return order ? order : (left->update < right->update) - (left->update > right->update);
}

static int compare_records(const void *left_slot, const void *right_slot)
{
	const struct reftable_record *left = left_slot;
	const struct reftable_record *right = right_slot;
	const int order = compare_keys(left, right);

	return order ? order
		     : (left->sequence > right->sequence) - (left->sequence < right->sequence);
}

static void sort_records(struct reftable_records *records)
{
	if (records->count > 0)
		qsort(records->items, records->count, sizeof(*records->items), compare_records);
}

static void settle_records(struct reftable_records *records)
{
	size_t kept = 0;

	sort_records(records);
	for (size_t i = 0; i < records->count; i++) {
		struct reftable_record *record = &records->items[i];

		if (record->value &&
		    (i + 1 == records->count || compare_keys(record, record + 1))) {
			records->items[kept++] = *record;
		} else {
			free(record->name);
			free(record->value);
		}
	}
	records->count = kept;
}

void reftable_settle(struct reftable *table)
{
	settle_records(&table->refs);
	settle_records(&table->logs);
}

struct encoder {
	size_t id_size;
	uint64_t first;
	uint64_t last;
};

static void put_key(struct wire_writer *out, size_t size, enum value_type type)
{
	bytes_put_varint(out, 0);
	bytes_put_varint(out, size << 3 | type);
}

static void put_ref(const struct encoder *encoder, const struct reftable_record *ref,
		    struct wire_writer *out)
{
	const size_t id_size = encoder->id_size;
	enum value_type type = ref->value ? VALUE_SYMBOLIC : VALUE_NONE;
	struct full_id id = {0};

	if (ref->value && !text_starts(ref->value, SYMBOLIC_PREFIX)) {
		out->failed |= !full_id_parse(id_size, ref->value, &id);
		type = full_id_is_zero(&ref->peeled) ? VALUE_PLAIN : VALUE_PEELED;
	}
	put_key(out, strlen(ref->name), type);
	wire_put_raw(out, ref->name, strlen(ref->name));
	bytes_put_varint(out, encoder->last - encoder->first);
	if (type == VALUE_SYMBOLIC) {
		const char *target = ref->value + strlen(SYMBOLIC_PREFIX);

		bytes_put_varint(out, strlen(target));
		wire_put_raw(out, target, strlen(target));
	} else if (type != VALUE_NONE) {
		wire_put_raw(out, id.bytes, id_size);
		wire_put_raw(out, ref->peeled.bytes, type == VALUE_PEELED ? id_size : 0);
	}
}

static void put_log(UNUSED const struct encoder *encoder, const struct reftable_record *log,
		    struct wire_writer *out)
{
	put_key(out, strlen(log->name) + 1 + UPDATE_SIZE, log->value ? VALUE_PLAIN : VALUE_NONE);
	wire_put_raw(out, log->name, strlen(log->name) + 1);
	bytes_put_number(out, UPDATE_SIZE, ~log->update);
	if (log->value)
		wire_put_raw(out, log->value, log->size);
}

typedef void record_writer(const struct encoder *, const struct reftable_record *,
			   struct wire_writer *);

/* All of a kind go in one block. Offsets count from `before` bytes ahead of its records. */
static void put_records(const struct encoder *encoder, struct reftable_records *records,
			record_writer *put, size_t before, struct wire_writer *out)
{
	scoped_writer restarts = {0};
	const size_t interval = records->count / MOST_RESTARTS + 1;

	sort_records(records);
	for (size_t i = 0; i < records->count; i++) {
		if (i % interval == 0)
			bytes_put_number(&restarts, 3, before + out->size);
		put(encoder, &records->items[i], out);
	}
	wire_put_raw(out, restarts.data, restarts.size);
	bytes_put_number(out, 2, restarts.size / 3);
	out->failed |= restarts.failed;
}

static void put_header(const struct encoder *encoder, size_t block_size, struct wire_writer *out)
{
	wire_print(out, "%s", encoder->id_size == SHA1_SIZE ? "REFT\1" : "REFT\2");
	bytes_put_number(out, 3, block_size);
	bytes_put_number(out, UPDATE_SIZE, encoder->first);
	bytes_put_number(out, UPDATE_SIZE, encoder->last);
	if (encoder->id_size != SHA1_SIZE)
		wire_print(out, "s256");
}

static void put_footer(const struct encoder *encoder, size_t block_size, size_t log_position,
		       struct wire_writer *out)
{
	const size_t start = out->size;

	put_header(encoder, block_size, out);
	wire_reserve(out, 3 * (size_t)8); /* there is no index of the refs, by name or by id */
	bytes_put_number(out, 8, log_position);
	bytes_put_number(out, 8, 0);
	if (!out->failed)
		bytes_put_number(out, 4, crc32_z(0, out->data + start, out->size - start));
}

bool reftable_encode(struct reftable *table, size_t id_size, uint64_t first, uint64_t last,
		     struct wire_writer *out)
{
	const struct encoder encoder = {id_size, first, last};
	const size_t before_refs = header_size(id_size) + BLOCK_HEADER_SIZE;
	scoped_writer refs = {0};
	scoped_writer logs = {0};

	put_records(&encoder, &table->refs, put_ref, before_refs, &refs);
	put_records(&encoder, &table->logs, put_log, BLOCK_HEADER_SIZE, &logs);

	/* Git reads a block's worth at a time, and deflating may add to the size. */
	const size_t block_size = USUAL_BLOCK + refs.size + compressBound(logs.size);

	if (refs.failed || logs.failed || table->refs.count == 0 || block_size > LARGEST_BLOCK)
		return false;
	put_header(&encoder, block_size, out);
	wire_put_u8(out, 'r');
	bytes_put_number(out, 3, before_refs + refs.size);
	wire_put_raw(out, refs.data, refs.size);

	const size_t log_position = table->logs.count > 0 ? out->size : 0;

	if (log_position) {
		wire_put_u8(out, 'g');
		bytes_put_number(out, 3, BLOCK_HEADER_SIZE + logs.size);
		bytes_deflate(out, logs.data, logs.size);
	}
	put_footer(&encoder, block_size, log_position, out);
	return !out->failed;
}
