/* Says of a change in a commit or the index whether it is risky, news, and fit to be shown. */
#include <string.h>

#include "base/path.h"
#include "review/git_scan.h"
#include "review/hooks.h"
#include "review/index.h"
#include "review/lfs.h"
#include "review/patch.h"
#include "review/risk.h"
#include "review/tally.h"

static const char unreadable[] = "is not readable";

static bool is_denied(const struct git_scan *scan, const char *directory, const char *name)
{
	scoped_free char *path = path_join(directory, name);

	return deny_rules_match(&scan->review->merged.deny_rules, path) != NULL;
}

/* Any of the host's objects may then be one that the guest could not read. */
static bool has_denied_store(const struct git_scan *scan)
{
	struct walker *walker = &scan->review->merged.walker;
	scoped_free char *packs = path_join(scan->repository->path, "objects/pack");
	scoped_free char *others = path_join(scan->repository->path, "objects/info/alternates");
	scoped_list names = {0};

	walker_list(walker, packs, &names);
	for (size_t i = 0; i < names.count; i++) {
		if (is_denied(scan, packs, names.items[i]))
			return true;
	}
	return is_denied(scan, scan->repository->path, "objects/00/0") ||
	       walker_mode(walker, others);
}

void scan_find_withheld(struct git_scan *scan)
{
	const struct merged_file git_dir = delta_host_side(scan->worktree->git_dir);
	scoped_merged_file file = {0};
	scoped_index index = NULL;

	if (!scan->host || scan->review->merged.deny_rules.count == 0)
		return;
	scan->store_is_withheld = has_denied_store(scan);
	if (merged_child(&scan->review->merged, &git_dir, "index", &file) < 0 ||
	    index_read(scan->objects, &git_dir, &file, &index) < 0)
		scan->store_is_withheld = true;
	for (size_t i = 0; index && i < git_index_entrycount(index); i++) {
		const git_index_entry *entry = git_index_get_byindex(index, i);

		if (is_denied(scan, scan->worktree->path, entry->path))
			id_set_add(&scan->withheld, &entry->id);
	}
}

/* What the host does not have, the guest made. */
static bool is_withheld(const struct git_scan *scan, const char *path, const git_oid *id)
{
	const struct id_text hex = objects_id_text(scan->objects, id);
	scoped_free char *loose = text_format("objects/%.2s/%s", hex.text, hex.text + 2);

	return (scan->store_is_withheld || id_set_has(&scan->withheld, id) ||
		deny_rules_match(&scan->review->merged.deny_rules, path) ||
		is_denied(scan, scan->repository->path, loose)) &&
	       objects_on_host(scan->objects, id);
}

static bool is_submodule(const struct git_version *version)
{
	return version->mode == GIT_FILEMODE_COMMIT;
}

static void measure(struct git_scan *scan, const char *path, struct git_version *version)
{
	git_object_t type;
	size_t size;

	if (!version->mode || is_submodule(version))
		return;
	if (is_withheld(scan, path, &version->id))
		version->unshown = unreadable;
	else if (git_odb_read_header(&size, &type, scan->objects->all, &version->id) < 0)
		version->unshown = "is missing from the repository";
	else
		version->size = size;
}

/* NULL if it cannot be read. The caller frees it. */
static char *read_blob(struct git_scan *scan, const struct git_version *version)
{
	git_odb_object *blob = NULL;
	char *bytes = NULL;

	if (git_odb_read(&blob, scan->objects->all, &version->id) == 0 &&
	    git_odb_object_size(blob) == version->size) {
		bytes = must_have(calloc(version->size + 1, 1));
		memcpy(bytes, git_odb_object_data(blob), version->size);
	}
	git_odb_object_free(blob);
	return bytes;
}

static bool find_lfs_object(struct git_scan *scan, const struct full_id *digest,
			    struct merged_file *out)
{
	scoped_free char *name = lfs_object_name(digest);

	return merged_below(&scan->review->merged, &scan->repository->guest, name, out) == 0 &&
	       S_ISREG(out->mode) && !out->withheld;
}

/*
 * A checkout gives what a pointer stands for, so that is shown in its place. Returns false for one
 * that has more in it than git-lfs writes, since that may be what the checkout gives instead.
 */
static bool follow_pointer(struct git_scan *scan, struct git_version *version)
{
	const bool is_small = scan->has_lfs && S_ISREG(version->mode) && !version->unshown &&
			      version->size <= LFS_LARGEST_POINTER;
	scoped_free char *text = is_small ? read_blob(scan, version) : NULL;
	scoped_merged_file object = {0};
	scoped_writer plain = {0};
	struct full_id digest;

	if (!text || !lfs_parse_pointer(text, &digest) || !find_lfs_object(scan, &digest, &object))
		return true;
	lfs_print_pointer(&digest, object.size, &plain);
	if (plain.size != version->size || memcmp(plain.data, text, plain.size) != 0)
		return object.host != NULL;
	version->lfs = digest;
	version->size = object.size;
	return true;
}

static char *read_lfs_object(struct git_scan *scan, const struct git_version *version)
{
	scoped_merged_file object = {0};
	scoped_free char *bytes = NULL;

	if (!find_lfs_object(scan, &version->lfs, &object) ||
	    merged_read(&scan->review->merged, &object, version->size, &bytes) !=
		    (ssize_t)version->size)
		return NULL;

	const struct full_id digest = full_id_hash(SHA256_SIZE, bytes, version->size);

	return full_id_equal(&digest, &version->lfs) ? move_pointer(&bytes) : NULL;
}

static void load(struct git_scan *scan, struct git_version *version)
{
	uint64_t *loaded = &scan->incoming->bytes_loaded;

	if (!version->mode || version->unshown)
		return;
	if (is_submodule(version)) {
		version->bytes = text_format("Subproject commit %s\n",
					     objects_id_text(scan->objects, &version->id).text);
		version->size = strlen(version->bytes);
	} else if (version->size > SCAN_BYTES_LOADED - *loaded) {
		version->unshown = "is beyond the 256 MiB that one diff reads from Git";
	} else {
		*loaded += version->size;
		version->bytes = full_id_is_zero(&version->lfs) ? read_blob(scan, version)
								: read_lfs_object(scan, version);
		version->unshown = version->bytes ? NULL : "is damaged";
	}
}

/* The links of a commit's own tree are not followed, so a `..` after a name could go anywhere. */
static bool climbs_back(const char *text)
{
	while (text_starts(text, "../") || text_starts(text, "./"))
		text = strchr(text, '/') + 1;

	scoped_free char *rest = text_format("%s/", text);

	return strstr(rest, "/../") != NULL;
}

static bool link_escapes(struct git_scan *scan, const char *path, const struct git_version *link)
{
	struct merged_tree *merged = &scan->review->merged;
	const char *target = scan->review->sandbox->info.target;
	scoped_free char *text =
		link->unshown || link->size >= PATH_MAX ? NULL : read_blob(scan, link);
	scoped_merged_file tree = {0};

	return !text || climbs_back(text) || merged_part(merged, target, &tree) < 0 ||
	       risk_link_escapes(merged, &tree, target, path, text);
}

/* A checkout overwrites a file that Git does not track, without a word if it is ignored. */
static bool replaces_withheld(struct git_scan *scan, const char *path)
{
	struct merged_tree *merged = &scan->review->merged;
	const struct worktree *worktree = scan->worktree;
	const char *inside = path_relative(path, worktree->path);
	const struct merged_file host = {.mode = S_IFDIR, .host = worktree->path};
	scoped_merged_file file = {0};

	return (deny_rules_match(&merged->deny_rules, path) ||
		!version_in_tree(worktree->host_tree, inside).mode) &&
	       merged_below(merged, &host, inside, &file) == 0 && file.withheld;
}

static const char *find_risk(struct git_scan *scan, const char *path,
			     const struct git_change *change)
{
	const struct worktree *worktree = scan->worktree;
	bool is_link = S_ISLNK(change->after.mode);

	if (replaces_withheld(scan, path))
		return withheld_has_stand_in(&scan->review->merged, path)
			       ? withheld_stand_in_refusal
			       : risk_withheld;
	if (change->risk)
		return change->risk;
	if (is_link && link_escapes(scan, path, &change->after))
		return risk_outside_link;
	if (hooks_include(&worktree->hooks, path, is_link))
		return risk_pointed_at;
	return risk_of_path(worktree->risk_top, path, is_link || is_submodule(&change->after),
			    false);
}

static bool bytes_are(struct git_scan *scan, const char *bytes, size_t size,
		      const struct git_version *version)
{
	git_oid id;

	if (full_id_is_zero(&version->lfs))
		return objects_hash_blob(scan->objects, bytes, size, &id) &&
		       git_oid_equal(&id, &version->id);

	const struct full_id digest = full_id_hash(SHA256_SIZE, bytes, size);

	return full_id_equal(&digest, &version->lfs);
}

static bool file_is(struct git_scan *scan, const struct merged_file *file,
		    const struct git_version *version)
{
	scoped_free char *bytes = NULL;

	if (!file->mode || S_ISDIR(file->mode) || !version->mode)
		return !version->mode && (!file->mode || S_ISDIR(file->mode));
	if (file->withheld || version->mode != git_mode(file->mode) ||
	    file->size > SCAN_BYTES_COMPARED - scan->incoming->bytes_compared)
		return false;
	scan->incoming->bytes_compared += file->size;

	ssize_t size = merged_read(&scan->review->merged, file, SCAN_BYTES_LOADED, &bytes);

	return size >= 0 && bytes_are(scan, bytes, (size_t)size, version);
}

/*
 * Whether the working tree's patch leads from what the host has committed to the same version.
 * If the host's file has edits of its own, the patch does not show that they are committed too.
 */
static bool patch_shows(struct git_scan *scan, const struct delta *delta,
			const struct git_version *after)
{
	const struct worktree *worktree = scan->worktree;
	const struct delta *source = delta_source(delta);
	const struct merged_file host = delta_host_side(source);

	if (listed_fold(delta) != FOLD_NONE || !path_below(source->path, worktree->path) ||
	    (S_ISREG(after->mode) && after->size != delta->guest.size) ||
	    !file_is(scan, &delta->guest, after))
		return false;

	struct git_version committed =
		version_in_tree(worktree->host_tree, path_relative(source->path, worktree->path));

	if (scan->has_lfs) {
		measure(scan, source->path, &committed);
		follow_pointer(scan, &committed);
	}
	return !after->mode || !host.mode || file_is(scan, &host, &committed);
}

static char *key_of(const struct git_version *version)
{
	return text_format("%o %s", version->mode, git_oid_tostr_s(&version->id));
}

/* Returns whether it is the first of its kind. Without `before`, only the outcome counts. */
static bool note(struct git_scan *scan, const char *path, const struct git_version *before,
		 const struct git_version *after)
{
	scoped_free char *from = before ? key_of(before) : text_copy("any");
	scoped_free char *to = key_of(after);
	scoped_free char *key = text_format("%s %s %s", from, to, path);

	return text_set_add(&scan->incoming->noted, key);
}

static void choose(struct git_scan *scan, const struct git_source *source,
		   struct git_change *change)
{
	bool is_wanted =
		source->chosen || choice_names_label(scan->incoming->choice, change->label);

	if (!is_wanted || globs_cover(&scan->excludes, scan->repository->label, true))
		return;
	change->excluded = globs_cover(&scan->excludes, change->label, false);
	change->chosen = !change->excluded;
}

static void judge(struct git_scan *scan, const char *path, struct git_change *change)
{
	const struct delta *delta =
		scan->worktree->is_in_target ? delta_find(scan->review, path) : NULL;

	if (delta && !delta->differs)
		delta = NULL;
	measure(scan, path, &change->before);
	measure(scan, path, &change->after);
	follow_pointer(scan, &change->before);
	if (!follow_pointer(scan, &change->after) && !change->risk)
		change->risk =
			"it is an unusual Git LFS pointer, and what it stands for is not shown";
	change->risk = find_risk(scan, path, change);
	change->repeats =
		!note(scan, path, &change->before, &change->after) ||
		(delta && choice_names(scan->incoming->choice, delta) &&
		 (!change->risk || delta->risk) && patch_shows(scan, delta, &change->after));
	/* One that stops the apply in the working tree needs no second mention. */
	if (change->risk == withheld_stand_in_refusal ||
	    (change->risk && !(delta && delta->risk && delta->fate == FATE_APPLY)))
		incoming_add_risk(scan->incoming, change->label, change->risk, false);
}

void scan_change(struct git_scan *scan, const struct comparison *comparison, const char *path,
		 struct git_change change)
{
	struct incoming *incoming = scan->incoming;
	struct git_source *source = &incoming->sources[incoming->count - 1];
	scoped_free char *whole = path_join(scan->worktree->path, path);

	if (!scan_spend(scan, 0, sizeof(change) + strlen(whole)) ||
	    (comparison->skips && comparison->skips(comparison, path, &change)) ||
	    (!note(scan, whole, NULL, &change.after) && comparison->only_unseen))
		return;
	change.label = text_copy(path_relative(whole, scan->review->sandbox->info.target));
	judge(scan, whole, &change);
	choose(scan, source, &change);
	if (incoming->loads_content && change.chosen && !change.repeats) {
		load(scan, &change.before);
		load(scan, &change.after);
	}
	source->changes = must_have(
		reallocarray(source->changes, source->count + 1, sizeof(struct git_change)));
	source->changes[source->count++] = change;
	incoming->changes++;
}
