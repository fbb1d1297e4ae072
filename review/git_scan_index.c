/* What the guest has staged: how its index differs from its HEAD, where the host's does not. */
#include <git2/sys/mempack.h>
#include <string.h>

#include "base/path.h"
#include "review/checkout.h"
#include "review/git_scan.h"

static const char gap_format[] = "what is staged cannot be read in this format, and is not shown";
static const char gap_cache[] =
	"the next commit would hold trees from its cache that differ from what is staged";

struct staging {
	struct git_scan *scan;
	git_index *guest;
	git_index *host;       /* may be NULL */
	git_repository *store; /* in memory: a write to the host's would touch its files' times */
	git_tree *head;	       /* the guest's; may be NULL */
};

static void staging_free(struct staging *staging)
{
	git_tree_free(staging->head);
	git_index_free(staging->guest);
	git_index_free(staging->host);
	git_repository_free(staging->store);
}

static git_repository *open_store(void)
{
	git_repository *store = NULL;
	git_odb_backend *memory = NULL;
	git_odb *odb = NULL;

	/* The trees' blobs are elsewhere. */
	git_libgit2_opts(GIT_OPT_ENABLE_STRICT_OBJECT_CREATION, 0);
	if (git_odb_new(&odb) == 0 && git_mempack_new(&memory) == 0 &&
	    git_odb_add_backend(odb, memory, 1) == 0)
		git_repository_wrap_odb(&store, odb);
	git_odb_free(odb);
	return must_have(store);
}

static struct git_version version_of(const git_index_entry *entry)
{
	return entry ? (struct git_version){.id = entry->id, .mode = entry->mode}
		     : (struct git_version){0};
}

static bool host_has(const struct staging *staging, const char *path, int stage,
		     const struct git_version *version)
{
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
	const struct staging *staging = comparison->self;
	const struct git_version committed =
		version_in_tree(staging->scan->worktree->host_tree, path);

	if (!change->after.mode && is_unmerged(staging->guest, path))
		return true;
	return host_has(staging, path, 0, &change->after) &&
	       same_version(&committed, &change->before);
}

/* Fails for entries that make no tree, such as two of one name. */
static bool write_entries(const struct staging *staging, git_oid *out)
{
	git_index *plain = NULL;
	bool written = git_index_new(&plain) == 0;
	size_t count = 0;

	for (size_t i = 0; written && i < git_index_entrycount(staging->guest); i++) {
		const git_index_entry *entry = git_index_get_byindex(staging->guest, i);

		written = strlen(entry->path) < PATH_MAX;
		if (written && !git_index_entry_is_conflict(entry))
			written = git_index_add(plain, entry) == 0 &&
				  git_index_entrycount(plain) == ++count;
	}
	written = written && git_index_write_tree_to(out, plain, staging->store) == 0;
	git_index_free(plain);
	return written;
}

static void add_unmerged(const struct staging *staging)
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

/* `git commit` believes the trees that an index caches, and does not look at their entries. */
static bool cache_agrees(const struct staging *staging, const git_oid *staged)
{
	git_oid cached;

	return git_index_conflict_cleanup(staging->guest) == 0 &&
	       git_index_write_tree_to(&cached, staging->guest, staging->store) == 0 &&
	       git_oid_equal(&cached, staged);
}

void scan_index(struct git_scan *scan, const struct delta *index)
{
	scoped_free char *path = path_join(index->parent->path, "index");
	scoped_free char *guests = merged_content_path(&scan->review->merged, &index->guest);
	const char *name = path_relative(path, scan->repository->path);
	__attribute__((cleanup(staging_free))) struct staging staging = {scan,
									 .store = open_store()};
	git_oid staged;

	/* The other file is the shared part of a split index. */
	if (!text_equal(index->name, "index") || index->guest.size > SCAN_BYTES_READ ||
	    git_index_open(&staging.guest, guests) < 0 || !write_entries(&staging, &staged)) {
		scan_gap(scan, name, gap_format);
		return;
	}
	if (S_ISREG(index->host.mode) && !index->host.withheld)
		git_index_open(&staging.host, path);
	staging.head = objects_tree_of(scan->objects, scan->worktree->guest_id);
	scan_add_source(scan, SOURCE_INDEX, name);
	scan_trees(scan,
		   &(struct comparison){staging.store, .skips = is_not_news, .self = &staging},
		   staging.head ? git_tree_id(staging.head) : NULL, &staged);
	add_unmerged(&staging);
	if (!cache_agrees(&staging, &staged))
		scan_gap(scan, name, gap_cache);
}
