#include "review/branch_tree.h"

#include <errno.h>
#include <string.h>

#include "base/glob.h"
#include "base/path.h"
#include "base/scoped.h"
#include "cli/say.h"
#include "review/base.h"
#include "review/file_merge.h"
#include "review/index_merge.h"
#include "review/lfs.h"
#include "review/patch.h"

enum {
	MOST_ATTRIBUTES_BYTES = 1 << 20,
	MOST_COMMITS_BACK = 1000,
	MOST_ATTEMPTS = 20,
};

/* Git would pass such a file through a program of the host's, as for LFS, before it stores it. */
static bool names_filter(char *rules, const char *path)
{
	for (char *line; (line = strsep(&rules, "\n"));) {
		const char *pattern = strsep(&line, " \t");
		scoped_globs globs = {0};

		if (!line || *pattern == '#' || !*pattern || !strstr(line, "filter="))
			continue;
		globs_add(&globs, pattern);
		if (glob_matches(&globs.items[0], path, false))
			return true;
	}
	return false;
}

static const char *find_obstacle(struct review *review, const struct delta *delta)
{
	if (delta_is_withheld(delta))
		return "the sandbox was not allowed to read it";
	if (delta->guest.size > MOST_MERGED_BYTES)
		return "it is larger than 64 MiB";
	for (const struct delta *above = delta->parent; above; above = above->parent) {
		scoped_merged_file git = {0};
		scoped_merged_file attributes = {0};
		scoped_free char *rules = NULL;

		merged_child(&review->merged, &above->guest, ".git", &git);
		merged_child(&review->merged, &above->guest, ".gitattributes", &attributes);
		if (git.mode && above->parent)
			return "it lies in another repository";
		if (delta->guest.mode && S_ISREG(attributes.mode) &&
		    merged_read(&review->merged, &attributes, MOST_ATTRIBUTES_BYTES, &rules) > 0 &&
		    names_filter(rules, path_relative(delta->path, above->path)))
			return "Git stores it through a filter";
	}
	return NULL;
}

static bool read_entry(struct objects *objects, const git_index_entry *entry,
		       struct file_version *out)
{
	git_blob *blob = NULL;
	const bool is_read = entry && S_ISREG(entry->mode) &&
			     git_blob_lookup(&blob, objects->graph, &entry->id) == 0 &&
			     git_blob_rawsize(blob) <= MOST_MERGED_BYTES;

	if (is_read) {
		*out = (struct file_version){.size = (size_t)git_blob_rawsize(blob),
					     .mode = entry->mode};
		out->bytes = memcpy(must_have(malloc(out->size + 1)), git_blob_rawcontent(blob),
				    out->size);
	}
	git_blob_free(blob);
	return is_read;
}

/* Whether the guest's commits have the file without the edits by which `base` differs from `old`.
 */
static bool lacks_hosts_edits(struct branch_tree *tree, const git_index_entry *committed,
			      const struct file_version *base, const struct file_version *old)
{
	scoped_file_version in_commit = {0};
	scoped_file_version without = {0};

	return read_entry(tree->objects, committed, &in_commit) &&
	       file_merge(base, &in_commit, old, &without) == MERGE_CLEAN &&
	       without.size == in_commit.size &&
	       memcmp(without.bytes, in_commit.bytes, without.size) == 0;
}

/* The guest's edit was made on the host's file, which may have had uncommitted edits of its own. */
static void leave_out_hosts_edits(struct branch_tree *tree, const struct delta *delta,
				  struct file_version *file)
{
	const git_index_entry *committed = git_index_get_bypath(tree->committed, delta->label, 0);
	const git_index_entry *before = git_index_get_bypath(tree->base, delta->label, 0);
	const bool is_committed = !index_same_entry(committed, before);
	scoped_file_version base = {0};
	scoped_file_version in_commit = {0};
	scoped_file_version merged = {0};

	if (!read_entry(tree->objects, before, &in_commit) ||
	    !file_version_read(tree->review, &delta->base, &base))
		return;
	base.mode = git_mode(base.mode);
	if (is_committed && !lacks_hosts_edits(tree, committed, &base, &in_commit))
		return;
	if (file_merge(&base, file, &in_commit, &merged) == MERGE_CLEAN) {
		file_version_free(file);
		*file = merged;
		merged.bytes = NULL;
	} else if (!is_committed && base_is_kept(delta) && !tree->overlap) {
		tree->overlap = delta;
	}
}

/* The entry with which Git LFS has already stored this content, or NULL. */
static const git_index_entry *find_pointer(const struct branch_tree *tree, const char *label,
					   const struct merged_file *file)
{
	git_index *const indexes[] = {tree->staged, tree->base};

	for (size_t i = 0; i < ARRAY_LENGTH(indexes) && S_ISREG(file->mode); i++) {
		const git_index_entry *entry =
			indexes[i] ? git_index_get_bypath(indexes[i], label, 0) : NULL;

		if (lfs_stands_for(tree->objects, entry, file))
			return entry;
	}
	return NULL;
}

static bool has_id(const struct branch_tree *tree, const struct merged_file *file,
		   const git_oid *id)
{
	scoped_free char *path = merged_content_path(&tree->review->merged, file);
	git_oid own;

	return tree->objects->format.id_size == SHA1_SIZE &&
	       git_odb_hashfile(&own, path, GIT_OBJECT_BLOB) == 0 && git_oid_equal(&own, id);
}

/*
 * For a file that cordon cannot store: the entry with which the guest's Git has, or NULL. As Git
 * does, this takes a file whose size and time are the entry's for unchanged. The entry of a
 * recent file has no size; see index_from_file().
 */
static const git_index_entry *find_stored(const struct branch_tree *tree, const struct delta *delta)
{
	const struct merged_file *file = &delta->guest;
	const git_index_entry *entry = tree->staged && S_ISREG(file->mode) && !file->withheld
					       ? git_index_get_bypath(tree->staged, delta->label, 0)
					       : NULL;

	if (!entry || !S_ISREG(entry->mode) ||
	    (entry->flags_extended & GIT_INDEX_ENTRY_INTENT_TO_ADD))
		return NULL;
	return ((!entry->file_size || entry->file_size == (uint32_t)file->size) &&
		entry->mtime.seconds == file->mtime.tv_sec &&
		entry->mtime.nanoseconds == file->mtime.tv_nsec) ||
			       has_id(tree, file, &entry->id)
		       ? entry
		       : NULL;
}

/* `delta` may be NULL. */
static int put(struct branch_tree *tree, const char *label, const struct merged_file *guest,
	       const struct delta *delta)
{
	scoped_file_version file = {.mode = git_mode(guest->mode)};
	git_index_entry entry = {.path = label};

	if (!file.mode) {
		if (git_index_get_bypath(tree->index, label, 0))
			git_index_remove(tree->index, label, 0);
		return 0;
	}

	const git_index_entry *pointer = find_pointer(tree, label, guest);

	if (!pointer && delta && find_obstacle(tree->review, delta))
		pointer = find_stored(tree, delta);
	if (pointer) {
		entry = (git_index_entry){.mode = file.mode, .id = pointer->id, .path = label};
		return git_index_add(tree->index, &entry) < 0 ? -EBADMSG : 0;
	}

	const ssize_t size = guest->withheld ? -EACCES
					     : merged_read(&tree->review->merged, guest,
							   MOST_MERGED_BYTES, &file.bytes);

	if (size < 0)
		return (int)size;
	file.size = (size_t)size;
	if (delta && S_ISREG(file.mode))
		leave_out_hosts_edits(tree, delta, &file);
	entry.mode = file.mode;
	return git_blob_create_from_buffer(&entry.id, tree->objects->graph, file.bytes, file.size) <
				       0 ||
			       git_index_add(tree->index, &entry) < 0
		       ? -EBADMSG
		       : 0;
}

static bool is_taken(const struct branch_tree *tree, const struct delta *delta)
{
	return delta->differs && !delta->role &&
	       (git_mode(delta->guest.mode) || git_mode(delta->base.mode)) &&
	       (delta->fate == FATE_APPLY ||
		(delta->ignored && !delta->excluded &&
		 git_index_get_bypath(tree->committed, delta->label, 0)));
}

/* A file that the guest has committed and then put back is no change to the host, but is to HEAD.
 */
static int put_if_restored(struct branch_tree *tree, const char *label)
{
	struct review *review = tree->review;
	const char *target = review->sandbox->info.target;
	scoped_free char *path = path_join(target, label);
	const git_index_entry *committed = git_index_get_bypath(tree->committed, label, 0);
	const git_index_entry *before = git_index_get_bypath(tree->base, label, 0);
	scoped_merged_file top = {0};
	scoped_merged_file file = {0};

	if (index_same_entry(committed, before) || delta_find(review, path) ||
	    (committed && committed->mode == GIT_FILEMODE_COMMIT) ||
	    (tree->staged &&
	     index_entry_is_skipped(git_index_get_bypath(tree->staged, label, 0))) ||
	    merged_part(&review->merged, target, &top) < 0 ||
	    merged_below(&review->merged, &top, label, &file) < 0 || file.withheld)
		return 0;
	return file.node || (!file.mode && !before) ? put(tree, label, &file, NULL) : 0;
}

static int put_all_restored(struct branch_tree *tree, git_index *index)
{
	int err = 0;

	for (size_t i = 0; i < git_index_entrycount(index) && err == 0; i++)
		err = put_if_restored(tree, git_index_get_byindex(index, i)->path);
	return err;
}

static void release_indexes(struct branch_tree *tree)
{
	git_index_free(move_pointer(&tree->index));
	git_index_free(move_pointer(&tree->committed));
	git_index_free(move_pointer(&tree->base));
}

static int fill(struct branch_tree *tree, const char *base)
{
	release_indexes(tree);
	tree->overlap = NULL;
	if (index_of_commit(tree->objects, tree->parent, &tree->index) < 0 ||
	    index_of_commit(tree->objects, tree->parent, &tree->committed) < 0 ||
	    index_of_commit(tree->objects, base, &tree->base) < 0)
		return -EBADMSG;

	int err = put_all_restored(tree, tree->committed);

	if (err == 0)
		err = put_all_restored(tree, tree->base);
	for_each_delta(delta, tree->review) {
		if (err == 0 && is_taken(tree, delta))
			err = put(tree, delta->label, &delta->guest, delta);
	}
	tree->has_changes = !index_same_entries(tree->index, tree->committed);
	return err;
}

static bool has_blob(const git_commit *commit, const char *path, const git_oid *id)
{
	git_tree *tree = NULL;
	git_tree_entry *entry = NULL;
	const bool has_it = git_commit_tree(&tree, commit) == 0 &&
			    git_tree_entry_bypath(&entry, tree, path) == 0 &&
			    git_oid_equal(git_tree_entry_id(entry), id);

	git_tree_entry_free(entry);
	git_tree_free(tree);
	return has_it;
}

/* Makes the parent the latest commit that has the overlapping file as the guest found it. */
static bool go_back(struct branch_tree *tree)
{
	struct objects *objects = tree->objects;
	scoped_file_version base = {0};
	git_commit *commit = NULL;
	git_oid wanted;
	git_oid id;
	bool goes_on = file_version_read(tree->review, &tree->overlap->base, &base) &&
		       objects_hash_blob(objects, base.bytes, base.size, &wanted) &&
		       objects_parse_id(objects, tree->parent, &id);

	for (unsigned i = 0; i < MOST_COMMITS_BACK && goes_on; i++) {
		if (git_commit_lookup(&commit, objects->graph, &id) < 0)
			return false;

		const bool is_found = has_blob(commit, tree->overlap->label, &wanted);

		goes_on = !is_found && git_commit_parentcount(commit) > 0;
		if (goes_on)
			id = *git_commit_parent_id(commit, 0);
		git_commit_free(commit);
		if (is_found) {
			text_replace(&tree->parent, text_copy(objects_id_text(objects, &id).text));
			return true;
		}
	}
	return false;
}

static void check_deltas(struct branch_tree *tree)
{
	for_each_delta(delta, tree->review) {
		const char *reason =
			is_taken(tree, delta) ? find_obstacle(tree->review, delta) : NULL;

		if (reason && !find_pointer(tree, delta->label, &delta->guest) &&
		    !find_stored(tree, delta) && ++tree->obstacles)
			say("cannot be committed: %s: %s", delta->label, reason);
	}
	if (tree->obstacles > 0)
		say("nothing was applied; commit these in the sandbox, or leave them out with "
		    "--exclude GLOB");
}

int branch_tree_make(struct branch_tree *tree)
{
	const struct heads *heads = tree->heads;
	const bool has_commits = !same_or_none(heads->id[SIDE_GUEST], heads->id[SIDE_BASE]);

	tree->parent = text_copy_optional(heads->id[SIDE_GUEST]);
	if (index_of_commit(tree->objects, tree->parent, &tree->committed) < 0)
		return -EBADMSG;
	check_deltas(tree);
	if (tree->obstacles > 0)
		return 0;

	int err = fill(tree, heads->id[SIDE_BASE]);

	/* On top of the host's later commits, the guest's version would undo them unnoticed. */
	for (unsigned i = 0;
	     i < MOST_ATTEMPTS && err == 0 && tree->overlap && !has_commits && go_back(tree); i++)
		err = fill(tree, tree->parent);
	return err;
}

void branch_tree_free(struct branch_tree *tree)
{
	release_indexes(tree);
	git_index_free(tree->staged);
	free(tree->parent);
}
