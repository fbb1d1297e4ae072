/*
 * The tables in which Git 2.45 and later can keep refs and their logs, and which libgit2 does not
 * know. Git's Documentation/technical/reftable describes them. The newest of a stack of tables
 * wins.
 */
#pragma once

#include <string.h>

#include "base/vector.h"
#include "review/git_bytes.h"

#define REFTABLE_LIST "reftable/tables.list"
#define SYMBOLIC_PREFIX "ref: "

/* A ref, or one entry of its log. */
struct reftable_record {
	char *name;
	uint64_t update; /* of a log entry: its place in the log */
	/*
	 * A ref's value as a loose ref has it, or a log entry's stored bytes, which start with the
	 * old id and the new. NULL for one that is deleted.
	 */
	char *value;
	size_t size;
	struct full_id peeled; /* what a tag leads to; this is written, and never read */
	size_t sequence;
};

struct reftable_records {
	VECTOR_FIELDS(struct reftable_record);
};

/* Starts zeroed. It owns the records' names and values. */
struct reftable {
	struct reftable_records refs;
	struct reftable_records logs;
	size_t bytes;
};

#define scoped_reftable __attribute__((cleanup(reftable_free))) struct reftable

void reftable_free(struct reftable *table);
/* `record` is copied, with its name and value. */
void reftable_add(struct reftable_records *records, struct reftable_record record);

/* Git could not compact a stack that has an entry larger than one of its blocks. */
static inline bool reftable_fits_log(const struct reftable_record *entry)
{
	return entry->size + strlen(entry->name) <= 4000;
}

/* Adds the records of the next table, with `prefix` before their names. False for damage. */
bool reftable_parse(struct wire_reader file, size_t id_size, const char *prefix,
		    struct reftable *out);
/* Leaves what holds in the end, by name, and each log with its newest entry first. */
void reftable_settle(struct reftable *table);
/* The number of the last update in a table that can be parsed. */
uint64_t reftable_last_update(struct wire_reader file);

/* A table of the updates from `first` to `last`. It sorts the records. False if they are too many.
 */
bool reftable_encode(struct reftable *table, size_t id_size, uint64_t first, uint64_t last,
		     struct wire_writer *out);
