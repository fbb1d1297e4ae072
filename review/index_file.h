/*
 * The index as it is stored: versions 2 to 4 of gitformat-index(5), with either hash, split or
 * sparse. libgit2 reads only some of these.
 */
#pragma once

#include <git2.h>

#include "base/vector.h"
#include "review/git_bytes.h"
#include "review/git_dir.h"

/* A sparse index has entries for whole directories too. Their paths end with a slash. */
struct index_entry {
	git_index_entry plain; /* its `id` is unused */
	struct full_id id;
};

/* Starts zeroed, which is an index with no entries. It owns their paths. */
struct index_file {
	VECTOR_FIELDS(struct index_entry); /* by path and stage */
	char *bytes;
	struct wire_reader cached_trees; /* these two point into `bytes` */
	struct wire_reader link;
	struct full_id checksum; /* zero under index.skipHash */
};

#define scoped_index_file __attribute__((cleanup(index_file_free))) struct index_file

/*
 * These return -EBADMSG for what is damaged or unknown, or could be read in two ways. The caller
 * frees `out` in any case. See git_dir.h for `merged`.
 */
int index_file_read(struct merged_tree *merged, const struct merged_file *git_dir,
		    const struct merged_file *file, size_t id_size, struct index_file *out);
int index_file_read_hosts(const char *git_dir, size_t id_size, struct index_file *out);
/* Whether `file` is the shared part of a split index, and what its name says. */
bool index_file_is_shared(struct merged_tree *merged, const struct merged_file *file,
			  const char *name, size_t id_size);
void index_file_free(struct index_file *index);

/* The position of the first entry whose path is not before this one. */
size_t index_file_seek(const struct index_file *index, const char *path);
/* The first entry of this path, or that of a directory which holds it, or NULL. */
const struct index_entry *index_file_find(const struct index_file *index, const char *path);

/* One file, with no regard to another that it links to. Takes ownership of `bytes`. */
bool index_file_parse(char *bytes, size_t size, size_t id_size, struct index_file *out);
/* Makes `index` whole. It takes the entries out of `shared`. */
bool index_file_join(struct index_file *index, struct index_file *shared);
void index_file_encode(const struct index_file *index, size_t id_size, struct wire_writer *out);
