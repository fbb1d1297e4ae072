#include "review/renames.h"

#include "base/path.h"
#include "base/scoped.h"
#include "base/stat.h"
#include "review/base.h"
#include "review/git_dir.h"
#include "review/git_sides.h"
#include "review/ignore.h"
#include "review/objects.h"
#include "review/refs.h"
#include "state/undo_history.h"

enum {
	LEAST_SIMILARITY = 50,
	/* Beyond these, a rename is not found, and the change stays a conflict. */
	DEEPEST = 64,
	MOST_NAMES = 500000,
	MOST_BYTES_READ = 1 << 30,
	MOST_COMMITS = 1000,
};

static int similarity(struct rename_finder *finder, const struct merged_file *file,
		      const struct file_version *base)
{
	scoped_file_version version = {0};

	if (file->size > 2 * base->size || base->size > 2 * file->size ||
	    finder->bytes_read > MOST_BYTES_READ)
		return 0;
	finder->bytes_read += file->size + base->size;
	return file_version_read(finder->review, file, &version) ? file_similarity(base, &version)
								 : 0;
}

static bool is_new_in_sandbox(const struct delta *delta)
{
	return delta->differs && S_ISREG(delta->guest.mode) && !delta->guest.host &&
	       !delta->host.mode && !delta->baseline && !delta->role && !delta->ignored;
}

struct delta *renames_find_guests(struct rename_finder *finder, const struct delta *source,
				  const struct file_version *base)
{
	struct delta *best = NULL;
	int best_score = LEAST_SIMILARITY - 1;

	if (source->to)
		return is_new_in_sandbox(source->to) ? source->to : NULL;
	for_each_delta(delta, finder->review) {
		const int score = is_new_in_sandbox(delta) && !delta->from
					  ? similarity(finder, &delta->guest, base)
					  : 0;

		if (score > best_score) {
			best = delta;
			best_score = score;
		}
	}
	return best;
}

/* NOLINTNEXTLINE(misc-no-recursion): DEEPEST bounds it. */
static void search(struct rename_finder *finder, const char *path, const struct ignore *outer,
		   unsigned depth)
{
	struct walker *walker = &finder->review->merged.walker;
	scoped_ignore ignore = ignore_enter(outer, walker, path, true);
	scoped_list names = {0};

	walker_list(walker, path, &names);
	names_sort_unique(&names);
	for (size_t i = 0; i < names.count && finder->names_seen++ < MOST_NAMES; i++) {
		scoped_free char *below = path_join(path, names.items[i]);
		struct statx status;

		if (text_equal(names.items[i], ".git") || walker_stat(walker, below, &status) < 0 ||
		    same_file(file_id_of(&status), finder->review->merged.hidden) ||
		    ignore_matches(&ignore, below, S_ISDIR(status.stx_mode)))
			continue;
		if (S_ISDIR(status.stx_mode) && depth < DEEPEST)
			search(finder, below, &ignore, depth + 1);
		else if (S_ISREG(status.stx_mode) &&
			 !vector_push(&finder->on_host,
				      (struct rename_candidate){move_pointer(&below),
								baseline_of(&status),
								status.stx_mask & STATX_BTIME
									? time_of(status.stx_btime)
									: (struct timespec){0}}))
			must_have(NULL);
	}
}

static bool has_path(const git_tree *tree, const char *path)
{
	git_tree_entry *entry = NULL;
	const bool is_found = git_tree_entry_bypath(&entry, tree, path) == 0;

	git_tree_entry_free(entry);
	return is_found;
}

/* The tree of the host's latest commit that has `path`, or NULL. The caller frees it. */
static git_tree *latest_tree_with(struct objects *objects, const char *head, const char *path)
{
	git_commit *commit = NULL;
	git_oid id;
	bool has_next = head && objects_parse_id(objects, head, &id);

	for (unsigned i = 0; i < MOST_COMMITS && has_next; i++) {
		git_tree *tree = NULL;

		if (git_commit_lookup(&commit, objects->graph, &id) < 0)
			return NULL;
		git_commit_tree(&tree, commit);
		has_next = git_commit_parentcount(commit) > 0;
		if (has_next)
			id = *git_commit_parent_id(commit, 0);
		git_commit_free(commit);
		if (tree && has_path(tree, path))
			return tree;
		git_tree_free(tree);
	}
	return NULL;
}

/* What the host's Git knows of the time when the file was still there. Starts zeroed. */
struct past {
	struct checkout *checkout;
	struct objects objects;
	git_tree *tree;
};

static void past_close(struct past *past)
{
	git_tree_free(past->tree);
	objects_close(&past->objects);
	checkout_close(past->checkout);
}

static void past_open(struct past *past, const char *path)
{
	scoped_free char *parent = path_parent(path);
	scoped_free char *top = checkout_find_top(parent);

	past->checkout = top ? checkout_open(top) : NULL;
	if (!past->checkout || !objects_open_hosts(past->checkout->common_dir, &past->objects))
		return;

	const struct checkout *checkout = past->checkout;
	const struct merged_file directory = git_dir_on_host(checkout->common_dir);
	scoped_free char *name = path_join(checkout->git_dir, "HEAD");
	scoped_refs refs = {0};

	if (!path_below(name, checkout->common_dir) ||
	    refs_open(NULL, &directory, past->objects.format, &refs) < 0)
		return;

	scoped_free char *value = refs_value(&refs, path_relative(name, checkout->common_dir));
	scoped_free char *head = refs_resolve(&refs, value);

	past->tree = latest_tree_with(&past->objects, head, path_relative(path, top));
}

static void note_apply(struct rename_finder *finder, const char *entry, const struct plan *plan)
{
	struct past_apply apply = {.time = undo_name_parse(entry).time};

	for_each_step(step, plan) {
		if (step->kind == STEP_PUT && !step->expected.mode)
			text_list_add(&apply.made, text_copy(step->path));
		else if (step->kind == STEP_REMOVE || step->kind == STEP_TAKE)
			text_list_add(&apply.removed, text_copy(step->path));
	}
	names_sort_unique(&apply.made);
	names_sort_unique(&apply.removed);
	if (!vector_push(&finder->applies, apply))
		must_have(NULL);
}

static void read_applies(struct rename_finder *finder)
{
	scoped_list entries = {0};

	undo_history_list(finder->review->state_path, &entries);
	for (size_t i = 0; i < entries.count; i++) {
		scoped_plan plan = {0};

		if (undo_history_read(entries.items[i], &plan) == 0 &&
		    same_or_none(plan.target, finder->review->sandbox->info.target))
			note_apply(finder, entries.items[i], &plan);
	}
}

/* Whether an apply has removed the file since its base was taken, and that or a later made `path`.
 */
static bool was_made_in_its_place(const struct rename_finder *finder, const struct delta *source,
				  const char *path)
{
	bool is_made = false;

	vector_for_each(apply, &finder->applies) {
		if ((time_t)(apply->time / 1000000000) < source->baseline->taken.tv_sec)
			break;
		is_made |= names_include(&apply->made, path);
		if (names_include(&apply->removed, source->path))
			return is_made;
	}
	return false;
}

/*
 * Times cannot tell a new file from one that an editor has saved anew. So unless Git or the history
 * of applies says that a file is new, it must be the same inode, or have exactly the same content.
 */
static int score_on_host(struct rename_finder *finder, const struct delta *source,
			 const struct file_version *base, const struct past *past,
			 const struct rename_candidate *candidate)
{
	/* A later file may have been given the number of the removed one. */
	const bool is_same_inode = candidate->file.inode == source->baseline->inode &&
				   !later_time(candidate->born, source->baseline->ctime);
	const bool is_known =
		is_same_inode || was_made_in_its_place(finder, source, candidate->path);
	const struct merged_file root = {.mode = S_IFDIR, .host = "/"};
	scoped_merged_file file = {0};

	if (past->tree ? !path_below(candidate->path, past->checkout->top) ||
				 has_path(past->tree,
					  path_relative(candidate->path, past->checkout->top))
		       : !is_known && later_time(source->baseline->ctime, candidate->file.ctime))
		return 0;
	if (delta_find(finder->review, candidate->path) ||
	    merged_below(&finder->review->merged, &root, candidate->path, &file) < 0)
		return 0;

	const int score = similarity(finder, &file, base);

	return past->tree || is_known || score == 100 ? score + (score && is_same_inode) : 0;
}

const char *renames_find_hosts(struct rename_finder *finder, const struct delta *source,
			       const struct file_version *base)
{
	__attribute__((cleanup(past_close))) struct past past = {0};
	const char *best = NULL;
	int best_score = LEAST_SIMILARITY - 1;

	if (!finder->has_searched) {
		search(finder, finder->review->sandbox->info.target, NULL, 0);
		read_applies(finder);
	}
	finder->has_searched = true;
	past_open(&past, source->path);
	vector_for_each(candidate, &finder->on_host) {
		const int score = score_on_host(finder, source, base, &past, candidate);

		if (score > best_score) {
			best = candidate->path;
			best_score = score;
		}
	}
	return best;
}

void rename_finder_free(struct rename_finder *finder)
{
	vector_for_each(candidate, &finder->on_host)
		free(candidate->path);
	vector_clear(&finder->on_host);
	vector_for_each(apply, &finder->applies) {
		text_list_free(&apply->made);
		text_list_free(&apply->removed);
	}
	vector_clear(&finder->applies);
}
