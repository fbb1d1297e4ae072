/* What the guest has staged: how its index differs from its HEAD, where the host's does not. */
#include <string.h>

#include "base/path.h"
#include "review/git_scan.h"
#include "review/index.h"

static const char gap_format[] = "what is staged cannot be read, and is not shown";
static const char gap_cache[] =
	"the next commit would hold trees from its cache that differ from what is staged";

struct staging {
	struct git_scan *scan;
	const struct delta *delta;
	struct index_file file;
	git_index *guest;
	git_index *host; /* may be NULL */
	bool has_tried_host;
	git_repository *store; /* in memory: a write to the host's would touch its files' times */
	git_tree *head;	       /* the guest's; may be NULL */
};

static void staging_free(struct staging *staging)
{
	index_file_free(&staging->file);
	git_tree_free(staging->head);
	git_index_free(staging->guest);
	git_index_free(staging->host);
	git_repository_free(staging->store);
}

static struct git_version version_of(const git_index_entry *entry)
{
	return entry ? (struct git_version){.id = entry->id, .mode = entry->mode}
		     : (struct git_version){0};
}

/* Mostly nothing is staged, and then the host's index is not needed. */
static void read_hosts(struct staging *staging)
{
	const struct merged_file git_dir = delta_host_side(staging->delta->parent);
	const struct merged_file file = delta_host_side(staging->delta);

	staging->has_tried_host = true;
	if (S_ISREG(file.mode) && !file.withheld)
		index_read(staging->scan->objects, &git_dir, &file, &staging->host);
}

static bool host_has(struct staging *staging, const char *path, int stage,
		     const struct git_version *version)
{
	if (!staging->has_tried_host)
		read_hosts(staging);
	if (!staging->host)
		return false;

	const struct git_version hosts =
		version_of(git_index_get_bypath(staging->host, path, stage));

	return same_version(&hosts, version);
}

static bool is_unmerged(git_index *index, const char *path)
{
	return git_index_get_bypath(index, path, 1) || git_index_get_bypath(index, path, 2) ||
	       git_index_get_bypath(index, path, 3);
}

static bool is_not_news(const struct comparison *comparison, const char *path,
			const struct git_change *change)
{
	struct staging *staging = comparison->self;
	const struct git_version committed =
		version_in_tree(staging->scan->worktree->host_tree, path);

	if (!change->after.mode && is_unmerged(staging->guest, path))
		return true;
	return host_has(staging, path, 0, &change->after) &&
	       same_version(&committed, &change->before);
}

static bool write_entries(const struct staging *staging, git_oid *out)
{
	scoped_index merged = NULL;

	if (!git_index_has_conflicts(staging->guest))
		return git_index_write_tree_to(out, staging->guest, staging->store) == 0;

	bool is_copied = git_index_new(&merged) == 0;

	for (size_t i = 0; is_copied && i < git_index_entrycount(staging->guest); i++) {
		const git_index_entry *entry = git_index_get_byindex(staging->guest, i);

		is_copied = git_index_entry_is_conflict(entry) || git_index_add(merged, entry) == 0;
	}
	return is_copied && git_index_write_tree_to(out, merged, staging->store) == 0;
}

static void add_unmerged(struct staging *staging)
{
	const struct comparison comparison = {staging->store, .only_unseen = true};

	for (size_t i = 0; i < git_index_entrycount(staging->guest); i++) {
		const git_index_entry *entry = git_index_get_byindex(staging->guest, i);

		if (!git_index_entry_is_conflict(entry))
			continue;

		const struct git_change change = {
			.before = version_in_tree(staging->head, entry->path),
			.after = version_of(entry),
		};

		if (!same_version(&change.before, &change.after) &&
		    !host_has(staging, entry->path, git_index_entry_stage(entry), &change.after))
			scan_change(staging->scan, &comparison, entry->path, change);
	}
}

/* `directory` is empty, or ends with a slash. */
static size_t count_entries_in(const struct index_file *file, const char *directory)
{
	scoped_free char *after = text_copy(directory);

	if (!*directory)
		return file->count;
	after[strlen(after) - 1]++;
	return index_file_seek(file, after) - index_file_seek(file, directory);
}

/* The caller frees it. */
static git_tree *subtree_named(const struct staging *staging, const git_tree *tree,
			       const char *name)
{
	const git_tree_entry *entry = tree ? git_tree_entry_byname(tree, name) : NULL;
	git_tree *subtree = NULL;

	if (entry && git_tree_entry_type(entry) == GIT_OBJECT_TREE)
		git_tree_lookup(&subtree, staging->store, git_tree_entry_id(entry));
	return subtree;
}

static long get_count(struct wire_reader *cache, char end)
{
	scoped_free char *text = bytes_text(bytes_get_until(cache, end));
	char *rest = NULL;
	const long count = strtol(text, &rest, 10);

	cache->failed |= rest == text || *rest || count < -1 || count > INT_MAX;
	return count;
}

/*
 * `git commit` believes the trees that an index caches, and passes over as many entries as the
 * cache says they have. `tree` is what is staged in the directory, or NULL.
 */
/* NOLINTNEXTLINE(misc-no-recursion): PATH_MAX bounds it. */
static bool cached_tree_agrees(const struct staging *staging, struct wire_reader *cache,
			       const char *directory, const git_tree *tree)
{
	struct objects *objects = staging->scan->objects;
	const long entries = get_count(cache, ' '); /* -1 if nothing is cached */
	long subtrees = get_count(cache, '\n');
	bool agrees = strlen(directory) < PATH_MAX;

	if (entries >= 0) {
		const struct full_id cached = bytes_get_id(cache, objects->format.id_size);
		const git_oid id = short_ids_shorten(objects->ids, &cached);

		agrees &= tree && git_oid_equal(&id, git_tree_id(tree)) &&
			  (size_t)entries == count_entries_in(&staging->file, directory);
	}
	for (; agrees && subtrees > 0 && !cache->failed; subtrees--) {
		scoped_free char *name = bytes_text(bytes_get_until(cache, '\0'));
		scoped_free char *below = text_format("%s%s/", directory, name);
		git_tree *subtree = subtree_named(staging, tree, name);

		agrees = cached_tree_agrees(staging, cache, below, subtree);
		git_tree_free(subtree);
	}
	return agrees && !cache->failed;
}

static bool cache_agrees(const struct staging *staging, const git_oid *staged)
{
	struct wire_reader cache = staging->file.cached_trees;
	git_tree *tree = NULL;
	const bool agrees =
		cache.left == 0 ||
		(wire_get_u8(&cache) == 0 && git_tree_lookup(&tree, staging->store, staged) == 0 &&
		 cached_tree_agrees(staging, &cache, "", tree));

	git_tree_free(tree);
	return agrees;
}

static bool read_guests(struct staging *staging, const struct delta *index)
{
	struct objects *objects = staging->scan->objects;

	return index_file_read(objects->merged, &index->parent->guest, &index->guest,
			       objects->format.id_size, &staging->file) == 0 &&
	       index_from_file(objects, &staging->file, index->guest.mtime, &staging->guest) == 0;
}

void scan_index(struct git_scan *scan, const struct delta *index)
{
	const char *name = path_relative(index->path, scan->repository->path);
	__attribute__((cleanup(staging_free))) struct staging staging = {
		scan, index, .store = objects_open_memory(scan->objects)};
	git_oid staged;

	if (!read_guests(&staging, index) || !write_entries(&staging, &staged)) {
		scan_gap(scan, name, gap_format);
		return;
	}
	staging.head = objects_tree_of(scan->objects, scan->worktree->guest_id);
	scan_add_source(scan, SOURCE_INDEX, name);
	scan_trees(scan,
		   &(struct comparison){staging.store, .skips = is_not_news, .self = &staging},
		   staging.head ? git_tree_id(staging.head) : NULL, &staged);
	add_unmerged(&staging);
	if (!cache_agrees(&staging, &staged))
		scan_gap(scan, name, gap_cache);
}
