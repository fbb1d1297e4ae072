/* The files of Git's that cordon reads itself. The first byte chooses the kind, and the hash. */
#include "review/checkout.h"
#include "review/index_file.h"
#include "review/pack.h"
#include "review/reftable.h"
#include "review/short_ids.h"
#include "tests/fuzz/target.h"

enum {
	FIRST_ID_IN_PACK_INDEX = 8 + 256 * 4
};

/* With the zeros of index.skipHash, so that no checksum has to be guessed. */
static bool read_index(struct wire_reader in, size_t id_size, struct index_file *out)
{
	char *bytes = must_have(calloc(in.left + id_size, 1));

	memcpy(bytes, in.next, in.left);
	return index_file_parse(bytes, in.left + id_size, id_size, out);
}

static void check_index(struct wire_reader in, size_t id_size)
{
	scoped_index_file index = {0};
	scoped_index_file shared = {0};
	scoped_index_file again = {0};
	scoped_writer written = {0};

	if (!read_index(bytes_get_part(&in, bytes_get_number(&in, 2)), id_size, &index))
		return;
	bytes_get_id(&index.link, id_size);
	if (read_index(in, id_size, &shared) && !index_file_join(&index, &shared))
		return;
	index_file_encode(&index, id_size, &written);
	REQUIRE(read_index((struct wire_reader){written.data, written.size - id_size, false},
			   id_size, &again));
	REQUIRE(again.count == index.count);
	for (size_t i = 0; i < index.count; i++) {
		REQUIRE(text_equal(again.items[i].plain.path, index.items[i].plain.path));
		REQUIRE(full_id_equal(&again.items[i].id, &index.items[i].id));
	}
}

static void check_records(const struct reftable_records *left, const struct reftable_records *right)
{
	REQUIRE(left->count == right->count);
	for (size_t i = 0; i < left->count; i++) {
		const struct reftable_record *one = &left->items[i];
		const struct reftable_record *other = &right->items[i];

		REQUIRE(text_equal(one->name, other->name) && one->update == other->update);
		REQUIRE(one->size == other->size &&
			memcmp(one->value, other->value, one->size) == 0);
	}
}

static void check_table(struct wire_reader in, size_t id_size)
{
	scoped_reftable table = {0};
	scoped_reftable again = {0};
	scoped_writer written = {0};

	if (!reftable_parse(in, id_size, "", &table))
		return;
	reftable_settle(&table);
	if (!reftable_encode(&table, id_size, 1, 2, &written))
		return;
	REQUIRE(reftable_parse((struct wire_reader){written.data, written.size, false}, id_size, "",
			       &again));
	check_records(&table.refs, &again.refs);
	check_records(&table.logs, &again.logs);
}

static void check_packed(struct pack *pack, const struct full_id *id, bool is_verified)
{
	const uint64_t offset = pack_find(pack, id);
	struct stored_object header = {0};
	struct stored_object object = {0};
	const bool has_header = pack_read_header(pack, offset, &header);

	if (!pack_read(pack, offset, &object)) {
		REQUIRE(!is_verified || !offset);
		return;
	}

	const struct full_id found = full_id_of_object(
		SHA256_SIZE, git_object_type2string(object.type), object.content, object.size);

	REQUIRE(!is_verified || full_id_equal(&found, id));
	REQUIRE(has_header && header.type == object.type && header.size == object.size);
	free(object.content);
}

static void check_pack(struct wire_reader in)
{
	const struct wire_reader data = bytes_get_part(&in, bytes_get_number(&in, 2));
	struct pack *pack = pack_open(data, in);
	const bool is_verified = pack && pack_verify(pack);

	bytes_get_part(&in, FIRST_ID_IN_PACK_INDEX);
	while (pack && !in.failed) {
		const struct full_id id = bytes_get_id(&in, SHA256_SIZE);

		check_packed(pack, &id, is_verified);
	}
	pack_close(pack);
}

static void check_object(struct wire_reader in)
{
	const git_object_t type = GIT_OBJECT_COMMIT + wire_get_u8(&in) % 4;
	struct short_ids *ids = short_ids_new();
	scoped_writer shortened = {0};
	scoped_writer expanded = {0};

	/* Only the id of all zeros cannot be written. */
	if (in.left > 0 && short_ids_shorten_object(ids, type, in, &shortened) &&
	    short_ids_expand_object(ids, type,
				    (struct wire_reader){shortened.data, shortened.size, false},
				    &expanded))
		REQUIRE(expanded.size == in.left && memcmp(expanded.data, in.next, in.left) == 0);
	short_ids_free(ids);
}

/* NOLINTBEGIN(*-reserved-identifier,cert-dcl*): the runtime chooses the name. */
const char *__asan_default_options(void);

/* A size in a pack may be anything, and cordon counts on malloc() to refuse one that is absurd. */
const char *__asan_default_options(void)
{
	return "allocator_may_return_null=1:max_allocation_size_mb=256";
}
/* NOLINTEND(*-reserved-identifier,cert-dcl*) */

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct wire_reader in = {data, size, false};
	const uint8_t choice = wire_get_u8(&in);
	const size_t id_size = choice & 4 ? SHA256_SIZE : SHA1_SIZE;

	git_library_start();
	if (in.failed)
		return 0;
	if (choice % 4 == 0)
		check_index(in, id_size);
	else if (choice % 4 == 1)
		check_table(in, id_size);
	else if (choice % 4 == 2)
		check_pack(in);
	else
		check_object(in);
	return 0;
}
