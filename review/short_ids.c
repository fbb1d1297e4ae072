#include "review/short_ids.h"

#include <string.h>
#include <sys/random.h>

#include "base/id_map.h"
#include "base/scoped.h"
#include "base/text.h"

struct pair {
	git_oid short_id;
	struct full_id full_id;
};

struct short_ids {
	struct id_map pairs; /* by the start of the short id */
	struct full_id empty_tree;
	git_oid short_empty_tree;
};

/* libgit2's option is one for the whole process. */
static unsigned tables;

static struct file_id key_of(const git_oid *id)
{
	struct file_id key;

	memcpy(&key, id->id, sizeof(key));
	return key;
}

static git_oid start_of(const struct full_id *id)
{
	git_oid start = {0};

	memcpy(start.id, id->bytes, SHA1_SIZE);
	return start;
}

static void add_pair(struct short_ids *ids, git_oid short_id, struct full_id full_id)
{
	struct pair *pair = must_have(malloc(sizeof(*pair)));

	*pair = (struct pair){short_id, full_id};
	if (id_map_put(&ids->pairs, key_of(&short_id), pair) < 0)
		must_have(NULL);
}

struct short_ids *short_ids_new(void)
{
	struct short_ids *ids = must_have(calloc(1, sizeof(*ids)));
	const struct full_id known = full_id_of_object(SHA1_SIZE, "tree", "", 0);

	if (getrandom(&ids->pairs.seed, sizeof(ids->pairs.seed), 0) < 0)
		ids->pairs.seed = (uintptr_t)ids;
	/* Both Git and libgit2 know the empty tree without having it stored. */
	ids->empty_tree = full_id_of_object(SHA256_SIZE, "tree", "", 0);
	ids->short_empty_tree = start_of(&known);
	add_pair(ids, ids->short_empty_tree, ids->empty_tree);
	add_pair(ids, (git_oid){0}, (struct full_id){0});
	tables++;
	git_libgit2_opts(GIT_OPT_ENABLE_STRICT_HASH_VERIFICATION, 0);
	return ids;
}

void short_ids_free(struct short_ids *ids)
{
	if (!ids)
		return;
	for (size_t i = 0; i < ids->pairs.capacity; i++)
		free(ids->pairs.slots[i].value);
	id_map_free(&ids->pairs);
	free(ids);
	git_libgit2_opts(GIT_OPT_ENABLE_STRICT_HASH_VERIFICATION, --tables == 0);
}

git_oid short_ids_shorten(struct short_ids *ids, const struct full_id *id)
{
	if (!ids)
		return start_of(id);
	if (full_id_equal(id, &ids->empty_tree))
		return ids->short_empty_tree;
	for (struct full_id next = *id;; next = full_id_hash(SHA256_SIZE, &next, sizeof(next))) {
		const git_oid candidate = start_of(&next);
		const struct pair *pair = id_map_get(&ids->pairs, key_of(&candidate));

		if (!pair)
			add_pair(ids, candidate, *id);
		if (!pair || full_id_equal(&pair->full_id, id))
			return candidate;
	}
}

struct full_id short_ids_expand(const struct short_ids *ids, const git_oid *id)
{
	const struct pair *pair = ids ? id_map_get(&ids->pairs, key_of(id)) : NULL;
	struct full_id same = {0};

	if (!ids)
		memcpy(same.bytes, id->id, SHA1_SIZE);
	return pair && git_oid_equal(&pair->short_id, id) ? pair->full_id : same;
}

struct exchange {
	struct short_ids *ids;
	size_t from_size;
	size_t to_size;
	struct wire_reader in;
	struct wire_writer *out;
};

static struct full_id exchange_id(struct exchange *exchange, struct full_id id)
{
	if (exchange->to_size == SHA1_SIZE) {
		const git_oid short_id = short_ids_shorten(exchange->ids, &id);

		return short_ids_expand(NULL, &short_id);
	}

	const git_oid short_id = start_of(&id);
	const struct full_id full_id = short_ids_expand(exchange->ids, &short_id);

	exchange->in.failed |= full_id_is_zero(&full_id);
	return full_id;
}

/* "MODE NAME", a NUL, and the id. */
static void exchange_tree_entry(struct exchange *exchange)
{
	const struct wire_reader name = bytes_get_until(&exchange->in, '\0');
	const struct full_id id = bytes_get_id(&exchange->in, exchange->from_size);

	wire_put_raw(exchange->out, name.next, name.left);
	wire_put_u8(exchange->out, 0);
	wire_put_raw(exchange->out, exchange_id(exchange, id).bytes, exchange->to_size);
}

static bool exchange_header(struct exchange *exchange, const char *name)
{
	struct full_id id = {0};

	if (!bytes_skip(&exchange->in, name))
		return false;

	scoped_free char *text = bytes_text(bytes_get_part(&exchange->in, 2 * exchange->from_size));

	exchange->in.failed |= !full_id_parse(exchange->from_size, text, &id);
	exchange->in.failed |= !bytes_skip(&exchange->in, "\n");
	id = exchange_id(exchange, id);
	wire_print(exchange->out, "%s%s\n", name, full_id_text(exchange->to_size, &id).text);
	return true;
}

static bool exchange_object(struct exchange exchange, git_object_t type)
{
	while (type == GIT_OBJECT_TREE && exchange.in.left > 0 && !exchange.in.failed)
		exchange_tree_entry(&exchange);
	if ((type == GIT_OBJECT_TAG && !exchange_header(&exchange, "object ")) ||
	    (type == GIT_OBJECT_COMMIT && !exchange_header(&exchange, "tree ")))
		return false;
	while (type == GIT_OBJECT_COMMIT && exchange_header(&exchange, "parent "))
		continue;
	wire_put_raw(exchange.out, exchange.in.next, exchange.in.left);
	return !exchange.in.failed && !exchange.out->failed;
}

bool short_ids_shorten_object(struct short_ids *ids, git_object_t type, struct wire_reader content,
			      struct wire_writer *out)
{
	return exchange_object((struct exchange){ids, SHA256_SIZE, SHA1_SIZE, content, out}, type);
}

bool short_ids_expand_object(struct short_ids *ids, git_object_t type, struct wire_reader content,
			     struct wire_writer *out)
{
	return exchange_object((struct exchange){ids, SHA1_SIZE, SHA256_SIZE, content, out}, type);
}
