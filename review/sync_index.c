#include "review/sync_index.h"

#include <errno.h>

#include "base/scoped.h"
#include "review/index_merge.h"

static int keep_present(UNUSED struct index_merge *merge, UNUSED const char *path)
{
	return 0;
}

static bool is_regular(const git_index_entry *entry)
{
	return entry && S_ISREG(entry->mode);
}

static bool merge_blobs(struct objects *objects, const git_index_entry *const versions[SIDES],
			git_index_entry *out)
{
	git_merge_file_result result = {0};
	const bool is_merged =
		is_regular(versions[SIDE_BASE]) && is_regular(versions[SIDE_GUEST]) &&
		is_regular(versions[SIDE_HOST]) &&
		git_merge_file_from_index(&result, objects->graph, versions[SIDE_BASE],
					  versions[SIDE_GUEST], versions[SIDE_HOST], NULL) == 0 &&
		result.automergeable &&
		git_blob_create_from_buffer(&out->id, objects->graph, result.ptr, result.len) == 0;

	out->mode = result.mode;
	git_merge_file_result_free(&result);
	return is_merged;
}

/* What a path is in conflict stays so, on whichever side. */
static int merge_path(struct index_merge *merge, const char *path)
{
	const git_index_entry *const versions[SIDES] = {
		[SIDE_BASE] = git_index_get_bypath(merge->base, path, 0),
		[SIDE_GUEST] = git_index_get_bypath(merge->guest, path, 0),
		[SIDE_HOST] = git_index_get_bypath(merge->host, path, 0),
	};
	git_index_entry merged = {.path = path};

	if (!versions[SIDE_HOST] && git_index_find(NULL, merge->host, path) == 0)
		return 0;
	if (!versions[SIDE_GUEST] && git_index_find(NULL, merge->guest, path) == 0)
		return index_take_path(merge->host, merge->guest, path);
	if (merge_blobs(merge->self, versions, &merged))
		return git_index_add(merge->host, &merged) < 0 ? -EBADMSG : 0;
	return git_index_conflict_add(merge->host, versions[SIDE_BASE], versions[SIDE_GUEST],
				      versions[SIDE_HOST]) < 0
		       ? -EBADMSG
		       : 0;
}

/* Gives `index` the differences between the commit `from` and `to`. */
static int add_changes(struct objects *objects, git_index *index, const char *from, git_index *to,
		       int (*clash)(struct index_merge *, const char *))
{
	scoped_index before = NULL;
	const int err = index_of_commit(objects, from, &before);

	return err < 0 ? err
		       : index_merge(&(struct index_merge){before, to, index, clash, objects, 0});
}

/* What the host had staged when the snapshot was taken is not the guest's doing. */
static int read_unstaged(const struct git_sides *sides, const char *git_dir,
			 const struct heads *heads, git_index **out)
{
	scoped_index base = NULL;
	const int err = index_of_commit(sides->objects, heads->id[SIDE_GUEST], out);

	if (err < 0 || heads->lacks_hosts_staged ||
	    git_sides_index(sides, SIDE_BASE, git_dir, &base) < 0)
		return err;
	return add_changes(sides->objects, *out, heads->id[SIDE_BASE], base, keep_present);
}

int sync_index(const struct git_sides *sides, const char *git_dir, const struct heads *heads,
	       git_index *joined, git_index **out, bool *is_hosts)
{
	struct objects *objects = sides->objects;
	scoped_index host = NULL;
	scoped_index guest = NULL;
	scoped_index unstaged = NULL;
	scoped_index result = NULL;
	int err = git_sides_index(sides, SIDE_HOST, git_dir, &host);

	if (err == 0)
		err = git_sides_index(sides, SIDE_HOST, git_dir, &result);
	if (err == 0)
		err = git_sides_index(sides, SIDE_GUEST, git_dir, &guest);
	if (err == 0)
		err = read_unstaged(sides, git_dir, heads, &unstaged);
	if (err == 0)
		err = index_overlook_unstaging(objects, heads, guest, unstaged);
	if (err == 0)
		err = add_changes(objects, result, heads->id[SIDE_HOST], joined, merge_path);
	if (err == 0)
		err = index_merge(
			&(struct index_merge){unstaged, guest, result, merge_path, objects, 0});
	if (err != 0)
		return err;
	*is_hosts = index_same_entries(result, host);
	*out = move_pointer(&result);
	return 0;
}
