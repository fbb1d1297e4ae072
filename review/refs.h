/* The refs of a git directory as one side has them, loose, packed or in reftables. */
#pragma once

#include "review/git_files.h"
#include "review/git_format.h"
#include "review/merged.h"
#include "review/reftable.h"

struct objects;

struct refs {
	struct merged_tree *merged;
	const struct merged_file *directory;
	struct git_format format;
	char *text; /* of packed-refs */
	struct reftable table;
	/* Each list of tables that was read: its name, and then its text. */
	struct text_list table_lists;
	/* From whichever of those the format has. */
	struct packed_ref {
		const char *name;
		const char *id; /* or, from a table, any value */
	} * packed;
	size_t count;
};

#define scoped_refs __attribute__((cleanup(refs_close))) struct refs

/* `directory` is borrowed. See git_dir.h for `merged`. -EILSEQ means a damaged reftable. */
int refs_open(struct merged_tree *merged, const struct merged_file *directory,
	      struct git_format format, struct refs *out);
void refs_close(struct refs *refs);

/* These return NULL for none, or what the caller frees. */
char *refs_value(const struct refs *refs, const char *name);
/* The id that a value leads to. `value` may be NULL. */
char *refs_resolve(const struct refs *refs, const char *value);

/* Adds the names of all refs below refs/, and leaves the list sorted. */
void refs_list(const struct refs *refs, struct text_list *names);

/* Entries of a log, the newest first. Of a log that is a file, each value is a line. */
struct ref_log {
	const struct reftable_record *entries;
	size_t count;
};

/* A name is relative to the repository: `HEAD`, `refs/heads/main` or `worktrees/NAME/HEAD`. */
struct ref_edit {
	const char *name;
	const char *value; /* NULL deletes the ref */
	/*
	 * Either may be NULL. The log gains what that of `log_source` adds to it. With a
	 * `log_base`, it gains what was added to that instead, or becomes that of `log_source` if
	 * entries were dropped.
	 */
	const struct refs *log_source;
	const struct refs *log_base;
	const struct ref_log *log; /* in place of those: the whole log that it is to have */
};

/* Adds the files that make these edits, each of another name, on top of `refs`. */
int refs_render(const struct refs *refs, const struct ref_edit *edits, size_t count,
		struct objects *objects, struct git_files *out);

/* Adds the file that holds `log`, where refs are not in reftables. */
int refs_render_log(const char *name, struct ref_log log, const char *workspace,
		    struct git_files *out);

/* The text that the list of tables of this name had when `refs` was opened, or NULL for no such. */
const char *refs_table_list(const struct refs *refs, const char *name);

/* Only reftables have logs here; other logs are files. */
struct ref_log refs_log(const struct refs *refs, const char *name);
/* Adds the names of the refs whose logs are not those of `before`. */
void refs_list_changed_logs(const struct refs *refs, const struct refs *before,
			    struct text_list *names);
/* What it has after all that `before`, which may be NULL, has. Nothing if it starts otherwise. */
struct ref_log refs_log_added(const struct refs *refs, const struct refs *before, const char *name);

/* The ref that a symbolic value names, or NULL. `value` may be NULL. */
const char *refs_target(const char *value);
/* A name below refs/ that Git accepts, and that a file can have. */
bool refs_is_name(const char *name);
bool refs_is_value(const char *value);

/* Whether a file of this name cannot be made, because of a ref `a` for `a/b` or the reverse. */
bool refs_obstruct(const struct refs *refs, const char *name);
