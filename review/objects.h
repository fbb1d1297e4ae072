/* A repository's objects: the host's, and those of the guest's that are what their names say. */
#pragma once

#include <git2.h>

#include "review/git_files.h"
#include "review/git_format.h"
#include "review/review.h"
#include "review/short_ids.h"

/* It must not move once it is open. */
struct objects {
	struct git_format format;
	struct short_ids *ids;
	struct merged_tree *merged;
	const char *workspace;
	struct text_list alternates;
	struct git_files written; /* see objects_start_writing() */
	git_odb *host;
	git_odb *all;
	git_repository *graph; /* over `all`; it has no files, and so no configuration */
	struct id_map complete;
	bool may_lack_parents; /* a shallow clone */
	bool may_lack_any;     /* a partial one */
};

#define scoped_objects __attribute__((cleanup(objects_close))) struct objects

/*
 * Settles the fate of the repository's objects: none of the host's is replaced or removed, and a
 * forged one is refused. So is the repository, if the guest has changed its format. `workspace` is
 * an empty directory that must outlast `out`.
 */
int objects_admit(struct review *review, struct delta *repository, const char *workspace,
		  struct objects *out);
/*
 * The same objects for a look, at less cost: no fate is settled, and one is checked against its
 * name only when it is read.
 */
int objects_borrow(struct review *review, struct delta *repository, const char *workspace,
		   struct objects *out);
/* Whether it is among those, as are LFS objects and the shared part of any worktree's index. */
bool objects_include(const struct delta *repository, const struct delta *delta);
/* Only those of the host, with no sandbox. `git_dir` is the common one. */
bool objects_open_hosts(const char *git_dir, struct objects *out);
void objects_close(struct objects *objects);
/*
 * From now on, an object that is written through `graph` or `all` can be read at once, and is
 * listed in `written` unless the repository has it already.
 */
void objects_start_writing(struct objects *objects);

/* An empty store in memory that names objects as the repository does. The caller frees it. */
git_repository *objects_open_memory(struct objects *objects);

/* Ids are hexadecimal. This takes one of either hash, and the next only the repository's. */
bool objects_is_id(const char *text);
bool objects_parse_id(struct objects *objects, const char *text, git_oid *out);
/* Use this in place of git_oid_tostr(), and git_odb_hash() only through objects_hash_blob(). */
struct id_text objects_id_text(const struct objects *objects, const git_oid *id);
bool objects_hash_blob(struct objects *objects, const void *data, size_t size, git_oid *out);
bool objects_on_host(const struct objects *objects, const git_oid *id);
/* Whether everything that it leads to is there. After one failure, answers mean nothing. */
bool objects_complete(struct objects *objects, const char *id);
/* Whether the commit `id` is `ancestor` or descends from it. */
bool objects_contains(struct objects *objects, const char *id, const char *ancestor);
/* The tree of the commit, or NULL. `id` may be NULL. The caller frees it. */
git_tree *objects_tree_of(struct objects *objects, const char *id);
/* Whether libgit2, which sets no limit, may be left to walk all of it. `tree` may be NULL. */
bool objects_can_expand(struct objects *objects, const git_tree *tree);
/* From now on, libgit2 fails rather than unpack a guest's objects into all of the host's memory. */
void objects_limit_memory(void);
