#include "review/index.h"

#include <string.h>
#include <unistd.h>

#include "base/path.h"
#include "review/checkout.h"

enum {
	/* A few trees that hold each other many times stand for billions of paths. */
	MOST_EXPANDED_BYTES = 512 << 20,
};

struct filling {
	git_index *index;
	const char *directory; /* the sparse one that is being expanded */
	size_t expanded_bytes;
};

void index_release(git_index **index)
{
	git_index_free(move_pointer(index));
}

/* libgit2 would let a file replace a directory of the same name. */
static bool add_entry(git_index *index, const git_index_entry *entry)
{
	const size_t before = git_index_entrycount(index);

	return strlen(entry->path) < PATH_MAX && git_index_add(index, entry) == 0 &&
	       git_index_entrycount(index) == before + 1;
}

static int add_from_tree(const char *root, const git_tree_entry *found, void *self)
{
	struct filling *filling = self;
	scoped_free char *path =
		text_format("%s%s%s", filling->directory, root, git_tree_entry_name(found));
	const git_index_entry entry = {.mode = git_tree_entry_filemode(found),
				       .id = *git_tree_entry_id(found),
				       .flags = GIT_INDEX_ENTRY_EXTENDED,
				       .flags_extended = GIT_INDEX_ENTRY_SKIP_WORKTREE,
				       .path = path};

	filling->expanded_bytes += sizeof(entry) + strlen(path);
	if (filling->expanded_bytes > MOST_EXPANDED_BYTES || strlen(path) >= PATH_MAX)
		return -1;
	return S_ISDIR(entry.mode) || add_entry(filling->index, &entry) ? 0 : -1;
}

static bool add_directory(struct objects *objects, struct filling *filling,
			  const git_index_entry *entry)
{
	git_tree *tree = NULL;

	filling->directory = entry->path;

	const bool is_added = entry->path[strlen(entry->path) - 1] == '/' &&
			      !git_index_entry_is_conflict(entry) &&
			      entry->flags_extended == GIT_INDEX_ENTRY_SKIP_WORKTREE &&
			      git_tree_lookup(&tree, objects->graph, &entry->id) == 0 &&
			      git_tree_walk(tree, GIT_TREEWALK_PRE, add_from_tree, filling) == 0;

	git_tree_free(tree);
	return is_added;
}

int index_from_file(struct objects *objects, const struct index_file *file, struct timespec written,
		    git_index **out)
{
	scoped_index index = NULL;

	if (git_index_new(&index) < 0)
		return -ENOMEM;

	struct filling filling = {.index = index};

	vector_for_each(stored, file) {
		git_index_entry entry = stored->plain;

		entry.id = short_ids_shorten(objects->ids, &stored->id);
		/*
		 * Git distrusts an entry that is as new as its index. In an index that is written
		 * later, a size of zero has to say so.
		 */
		if ((uint32_t)entry.mtime.seconds >= (uint32_t)written.tv_sec)
			entry.file_size = 0;
		if (!(S_ISDIR(entry.mode) ? add_directory(objects, &filling, &entry)
					  : add_entry(index, &entry)))
			return -EBADMSG;
	}
	*out = move_pointer(&index);
	return 0;
}

int index_read(struct objects *objects, const struct merged_file *git_dir,
	       const struct merged_file *file, git_index **out)
{
	scoped_index_file stored = {0};
	int err = index_file_read(objects->merged, git_dir, file, objects->format.id_size, &stored);

	return err < 0 ? err : index_from_file(objects, &stored, file->mtime, out);
}

int index_render(struct objects *objects, git_index *index, const char *name, struct git_files *out)
{
	scoped_index_file file = {0};
	scoped_writer bytes = {0};

	for (size_t i = 0; i < git_index_entrycount(index); i++) {
		const git_index_entry *plain = git_index_get_byindex(index, i);
		struct index_entry entry = {*plain, short_ids_expand(objects->ids, &plain->id)};

		entry.plain.path = text_copy(plain->path);
		if (!vector_push(&file, entry))
			must_have(NULL);
	}
	index_file_encode(&file, objects->format.id_size, &bytes);
	return bytes.failed
		       ? -ENOMEM
		       : git_files_write(out, objects->workspace, name, bytes.data, bytes.size);
}

bool index_same_entry(const git_index_entry *left, const git_index_entry *right)
{
	const unsigned flags = GIT_INDEX_ENTRY_STAGEMASK | GIT_INDEX_ENTRY_VALID;

	if (!left || !right)
		return left == right;
	return text_equal(left->path, right->path) && git_oid_equal(&left->id, &right->id) &&
	       left->mode == right->mode && !((left->flags ^ right->flags) & flags) &&
	       !((left->flags_extended ^ right->flags_extended) & GIT_INDEX_ENTRY_EXTENDED_FLAGS);
}

bool index_same_entries(git_index *left, git_index *right)
{
	bool same = left && right && git_index_entrycount(left) == git_index_entrycount(right);

	for (size_t i = 0; same && i < git_index_entrycount(left); i++)
		same = index_same_entry(git_index_get_byindex(left, i),
					git_index_get_byindex(right, i));
	return same;
}

bool index_entry_is_skipped(const git_index_entry *entry)
{
	return entry && (entry->flags_extended & GIT_INDEX_ENTRY_SKIP_WORKTREE);
}

bool index_same_but_for_skip(const git_index_entry *left, const git_index_entry *right)
{
	if (!left || !right)
		return left == right;

	git_index_entry like_right = *left;

	if (index_entry_is_skipped(left) != index_entry_is_skipped(right))
		like_right.flags_extended ^= GIT_INDEX_ENTRY_SKIP_WORKTREE;
	return index_same_entry(&like_right, right);
}

/* What a sparse checkout leaves out is not staged for that. */
static bool lists_same_files(git_index *index, git_index *committed)
{
	bool same = git_index_entrycount(index) == git_index_entrycount(committed);

	for (size_t i = 0; same && i < git_index_entrycount(index); i++)
		same = index_same_but_for_skip(git_index_get_byindex(index, i),
					       git_index_get_byindex(committed, i));
	return same;
}

bool index_lists_commit(struct objects *objects, git_index *index, const char *id)
{
	scoped_index committed = NULL;
	git_tree *tree = objects_tree_of(objects, id);
	const bool same = index && git_index_new(&committed) == 0 &&
			  (!id || (objects_can_expand(objects, tree) &&
				   git_index_read_tree(committed, tree) == 0)) &&
			  lists_same_files(index, committed);

	git_tree_free(tree);
	return same;
}

static bool is_overlooked(const git_index_entry *entry)
{
	return index_entry_is_skipped(entry) || (entry && (entry->flags & GIT_INDEX_ENTRY_VALID));
}

static bool is_sparse_checkout(git_index *index, const char *git_dir)
{
	scoped_free char *patterns = path_join(git_dir, "info/sparse-checkout");

	for (size_t i = 0; index && i < git_index_entrycount(index); i++) {
		if (index_entry_is_skipped(git_index_get_byindex(index, i)))
			return access(patterns, F_OK) == 0;
	}
	return false;
}

/*
 * A sparse checkout gives skip-worktree to each new path that lies outside it, and takes that away
 * again when it finds a file there.
 */
bool index_overlooks_more(git_index *index, git_index *before, const char *git_dir)
{
	const bool is_sparse = is_sparse_checkout(before, git_dir);

	for (size_t i = 0; i < git_index_entrycount(index); i++) {
		const git_index_entry *entry = git_index_get_byindex(index, i);
		const git_index_entry *old = before && is_overlooked(entry)
						     ? git_index_get_bypath(before, entry->path, 0)
						     : NULL;

		if (is_overlooked(entry) &&
		    (old ? !is_overlooked(old)
			 : !is_sparse || (entry->flags & GIT_INDEX_ENTRY_VALID)))
			return true;
	}
	return false;
}

static bool has_directories(const struct index_file *file)
{
	vector_for_each(entry, file) {
		if (S_ISDIR(entry->plain.mode))
			return true;
	}
	return false;
}

/* Git makes an index sparse, or whole, without changing what it lists. */
static bool same_when_expanded(const char *git_dir, const struct index_file *left,
			       const struct index_file *right)
{
	scoped_free char *repository = checkout_common_dir(git_dir);
	scoped_objects objects = {0};
	scoped_index one = NULL;
	scoped_index other = NULL;

	return objects_open_hosts(repository, &objects) &&
	       index_from_file(&objects, left, (struct timespec){0}, &one) == 0 &&
	       index_from_file(&objects, right, (struct timespec){0}, &other) == 0 &&
	       index_same_entries(one, other);
}

static bool same_stored_entries(const struct index_file *left, const struct index_file *right)
{
	bool same = left->count == right->count;

	for (size_t i = 0; same && i < left->count; i++)
		same = index_same_entry(&left->items[i].plain, &right->items[i].plain) &&
		       full_id_equal(&left->items[i].id, &right->items[i].id);
	return same;
}

bool index_files_equivalent(struct merged_tree *merged, const struct delta *git_dir,
			    const struct merged_file *left, const struct merged_file *right)
{
	const size_t id_size = git_format_on_host(git_dir->path).id_size;
	scoped_index_file one = {0};
	scoped_index_file other = {0};

	if (index_file_read(merged, &git_dir->guest, left, id_size, &one) < 0 ||
	    index_file_read(merged, &git_dir->guest, right, id_size, &other) < 0)
		return false;
	return same_stored_entries(&one, &other) ||
	       ((has_directories(&one) || has_directories(&other)) &&
		same_when_expanded(git_dir->path, &one, &other));
}
