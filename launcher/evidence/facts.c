#include "launcher/evidence/facts.h"

#include <string.h>

#include "base/scoped.h"
#include "base/text.h"

enum {
	MOST_OF_A_KIND = 50000
};

struct fact {
	uint64_t line;
	uint64_t count;
	uint64_t told; /* the count that the log has */
};

static struct file_id key_of_pid(json_int_t pid)
{
	return (struct file_id){.inode = (uint64_t)pid};
}

/* A guest must not be able to choose two facts with one key, so the hash is a strong one. */
static struct file_id key_of(const struct facts *facts, const char *event, json_t *fields)
{
	const uint64_t *fork = id_map_get(
		&facts->forks, key_of_pid(json_integer_value(json_object_get(fields, "pid"))));
	json_t *plain = must_have(json_copy(fields));

	json_object_del(plain, "stack");
	json_object_set_new(plain, "fork", json_integer(fork ? (json_int_t)*fork : 0));

	scoped_free char *text = must_have(json_dumps(plain, JSON_COMPACT));
	const struct sha256 digest = sha256_of(event, strlen(event), text, strlen(text));
	struct file_id key;

	json_decref(plain);
	memcpy(&key, digest.bytes, sizeof(key));
	return key;
}

static void tell_count(struct fact *fact, struct audit *audit)
{
	fact->told = fact->count;
	audit_write(audit, "repeated",
		    json_pack("{s:I, s:I}", "of", (json_int_t)fact->line, "count",
			      (json_int_t)fact->count));
}

static void tell_omitted(struct audit *audit, const char *kind, json_int_t offered, json_t *pid)
{
	audit_write(audit, "omitted",
		    json_pack("{s:s, s:I, s:O?}", "kind", kind, "count", offered - MOST_OF_A_KIND,
			      "pid", pid));
}

/* Returns false once there are too many of its kind. */
static bool admit(struct facts *facts, struct audit *audit, const char *event, json_t *fields)
{
	const char *detail = json_string_value(json_object_get(fields, "action")
						       ?: json_object_get(fields, "subject"));
	scoped_free char *kind = detail ? text_format("%s:%s", event, detail) : text_copy(event);

	if (!facts->kinds)
		facts->kinds = must_have(json_object());

	const json_int_t offered = json_integer_value(json_object_get(facts->kinds, kind)) + 1;

	json_object_set_new(facts->kinds, kind, json_integer(offered));
	if (offered == MOST_OF_A_KIND + 1)
		tell_omitted(audit, kind, offered, json_object_get(fields, "pid"));
	return offered <= MOST_OF_A_KIND;
}

void facts_write(struct facts *facts, struct audit *audit, const char *event, json_t *fields)
{
	if (!audit->is_open) {
		json_decref(fields);
		return;
	}

	const struct file_id key = key_of(facts, event, must_have(fields));
	struct fact *fact = id_map_get(&facts->by_hash, key);

	if (fact) {
		/* So that a run which is killed still shows roughly how many there were. */
		if (++fact->count == 10 * fact->told)
			tell_count(fact, audit);
	} else if (admit(facts, audit, event, fields)) {
		audit_write(audit, event, json_incref(fields));
		fact = must_have(malloc(sizeof(*fact)));
		*fact = (struct fact){audit->lines, 1, 1};
		must_have(id_map_put(&facts->by_hash, key, fact) == 0 ? fact : NULL);
	}
	json_decref(fields);
}

void facts_note_fork(struct facts *facts, const struct audit *audit, pid_t pid)
{
	uint64_t *line =
		id_map_get(&facts->forks, key_of_pid(pid)) ?: must_have(malloc(sizeof(*line)));

	*line = audit->lines;
	must_have(id_map_put(&facts->forks, key_of_pid(pid), line) == 0 ? line : NULL);
}

void facts_finish(struct facts *facts, struct audit *audit)
{
	const char *kind;
	json_t *offered;

	for (size_t i = 0; i < facts->by_hash.capacity; i++) {
		struct fact *fact = facts->by_hash.slots[i].value;

		if (fact && fact->count > fact->told)
			tell_count(fact, audit);
	}
	json_object_foreach(facts->kinds, kind, offered) {
		if (json_integer_value(offered) > MOST_OF_A_KIND + 1)
			tell_omitted(audit, kind, json_integer_value(offered), NULL);
	}
}

static void free_map(struct id_map *map)
{
	for (size_t i = 0; i < map->capacity; i++)
		free(map->slots[i].value);
	id_map_free(map);
}

void facts_free(struct facts *facts)
{
	free_map(&facts->by_hash);
	free_map(&facts->forks);
	json_decref(facts->kinds);
}
