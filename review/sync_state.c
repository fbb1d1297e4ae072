#include "review/sync_state.h"

#include <errno.h>
#include <string.h>

#include "base/path.h"
#include "base/scoped.h"
#include "review/commit_merge.h"
#include "review/index_merge.h"
#include "review/stash.h"
#include "review/sync_index.h"
#include "review/sync_tree.h"
#include "review/undo_merge.h"

struct repository_sync {
	struct sync *sync;
	struct delta *repository;
	const struct git_sides *sides;
	struct sync_repository *result;
	struct text_list names;	 /* of the refs that are to differ from the host's */
	struct text_list values; /* for each of those; empty for none */
	struct text_list notes;
	struct text_list marked;
	struct stash_list stash;
	bool joins_stash;
	bool is_stuck;
};

static void repository_sync_free(struct repository_sync *state)
{
	text_list_free(&state->names);
	text_list_free(&state->values);
	text_list_free(&state->notes);
	text_list_free(&state->marked);
	stash_list_free(&state->stash);
}

static void stop(struct repository_sync *state, const char *reason, const char *detail)
{
	state->is_stuck = true;
	text_list_add(&state->sync->git_obstacles,
		      text_format("%s: %s%s", state->repository->label, reason, detail));
}

static void set_ref(struct repository_sync *state, const char *name, const char *value)
{
	scoped_free char *hosts = refs_value(&state->sides->refs[SIDE_HOST], name);

	if (same_or_none(hosts, value) || text_list_has(&state->names, name))
		return;
	text_list_add(&state->names, text_copy(name));
	text_list_add(&state->values, text_copy(value ? value : ""));
}

static void merge_stash(struct repository_sync *state, struct text_list *settled)
{
	struct stash_list *stash = &state->stash;

	state->joins_stash = stash_join(state->sides, true, stash);
	if (!state->joins_stash)
		return;
	text_list_add(settled, text_copy(STASH_REF));
	if ((stash->added.count == 0 && !stash->guest_has_dropped) ||
	    text_list_has(&state->names, STASH_REF))
		return;
	text_list_add(&state->names, text_copy(STASH_REF));
	text_list_add(&state->values, text_copy(stash->top ? stash->top : ""));
}

/* A branch that both have moved stays the guest's, and `apply` then gives it a name of its own. */
static void merge_other_refs(struct repository_sync *state, const struct text_list *settled)
{
	const struct git_sides *sides = state->sides;
	scoped_list names = {0};

	refs_list(&sides->refs[SIDE_BASE], &names);
	refs_list(&sides->refs[SIDE_GUEST], &names);
	for (size_t i = 0; i < names.count; i++) {
		scoped_free char *base = refs_value(&sides->refs[SIDE_BASE], names.items[i]);
		scoped_free char *host = refs_value(&sides->refs[SIDE_HOST], names.items[i]);
		scoped_free char *guest = refs_value(&sides->refs[SIDE_GUEST], names.items[i]);
		const bool is_overtaken = host && !same_or_none(host, base) &&
					  (!guest || objects_contains(sides->objects, host, guest));

		if (!same_or_none(guest, base) && !is_overtaken &&
		    (!guest || refs_is_value(guest)) && !text_list_has(settled, names.items[i]))
			set_ref(state, names.items[i], guest);
	}
}

static bool has_restaged(const struct git_sides *sides, enum side side, const char *git_dir)
{
	scoped_index base = NULL;
	scoped_index index = NULL;

	git_sides_index(sides, SIDE_BASE, git_dir, &base);
	git_sides_index(sides, side, git_dir, &index);
	return !index_same_entries(base, index);
}

static bool has_moved(const struct git_sides *sides, enum side side, const char *git_dir)
{
	scoped_heads heads = git_sides_heads(sides, git_dir);

	return heads_moved(&heads, side) || has_restaged(sides, side, git_dir);
}

static void note_overlaps(struct repository_sync *state, git_index *index)
{
	const char *previous = "";

	for (size_t i = 0; i < git_index_entrycount(index); i++) {
		const git_index_entry *entry = git_index_get_byindex(index, i);

		if (!git_index_entry_is_conflict(entry) || text_equal(entry->path, previous))
			continue;
		previous = entry->path;
		if (state->sync->leaves_markers)
			text_list_add(&state->marked, text_copy(entry->path));
		else
			stop(state, "both sides have committed or staged edits that overlap in ",
			     entry->path);
	}
}

static int add_text(struct repository_sync *state, const char *git_dir, const char *name,
		    const char *text)
{
	scoped_free char *whole = text_format("%s%s", git_dir, name);
	scoped_free char *line = text_format("%s\n", text);

	return git_files_write(&state->result->state, state->sides->objects->workspace, whole, line,
			       strlen(line));
}

static int merge_index(struct repository_sync *state, const char *git_dir,
		       const struct heads *heads, const struct join *join)
{
	scoped_free char *name = text_format("%sindex", git_dir);
	scoped_index index = NULL;
	bool is_hosts = false;
	const int err = sync_index(state->sides, git_dir, heads, join->index, &index, &is_hosts);

	if (err != 0 || is_hosts)
		return err;
	note_overlaps(state, index);
	return index_render(state->sides->objects, index, name, &state->result->state);
}

/* The working tree would lack those commits, so the index would undo them. */
static bool guest_has_moved_branch(const struct git_sides *sides, const char *branch)
{
	scoped_free char *base = refs_value(&sides->refs[SIDE_BASE], branch);
	scoped_free char *host = refs_value(&sides->refs[SIDE_HOST], branch);
	scoped_free char *guest = refs_value(&sides->refs[SIDE_GUEST], branch);

	return guest && !same_or_none(guest, base) &&
	       !(host && objects_contains(sides->objects, host, guest));
}

static int go_with_host(struct repository_sync *state, const struct work_tree *tree,
			struct text_list *settled)
{
	const struct heads *heads = tree->heads;
	const char *name = state->sync->review->sandbox->name;
	const char *left = refs_target(heads->value[SIDE_GUEST]);
	const char *reached = refs_target(heads->value[SIDE_HOST]);
	const bool has_commits = !same_or_none(heads->id[SIDE_GUEST], heads->id[SIDE_BASE]);
	scoped_free char *advice = text_format(
		"; switch back, or run 'cordon apply %s' to get its commits as they are", name);
	const struct delta *edited = NULL;
	scoped_join join = {0};

	if (reached && guest_has_moved_branch(state->sides, reached))
		stop(state, "the host has switched to a branch that the sandbox has moved and left",
		     advice);
	else if (has_commits && !left)
		stop(state, "the host has switched branches, and the sandbox is on no branch",
		     advice);
	else if (has_commits && work_tree_put_commits_away(tree, &edited) < 0)
		return -EBADMSG;
	if (edited)
		stop(state,
		     "the host has switched branches, so first commit in the sandbox its further "
		     "edits to ",
		     edited->label);
	if (state->is_stuck)
		return 0;
	if (left && heads_moved(heads, SIDE_GUEST))
		text_list_add(&state->notes, text_format("the host has switched branches, and the "
							 "sandbox with it; its commits stay on %s",
							 left));
	text_list_add(settled, text_format("%sHEAD", tree->git_dir));
	return index_of_commit(tree->objects, heads->id[SIDE_HOST], &join.index) < 0
		       ? -EBADMSG
		       : merge_index(state, tree->git_dir, heads, &join);
}

static void set_head(struct repository_sync *state, const char *git_dir, const struct heads *heads,
		     const struct join *join, struct text_list *settled)
{
	scoped_free char *head = text_format("%sHEAD", git_dir);
	const char *branch = refs_target(heads->value[SIDE_GUEST]);

	set_ref(state, head, branch ? heads->value[SIDE_GUEST] : join->id);
	if (branch) {
		set_ref(state, branch, join->id);
		text_list_add(settled, text_copy(branch));
	}
	if (join->is_merge && heads->id[SIDE_BASE])
		text_list_add(&state->sync->merges,
			      undo_merge_describe(state->repository->path, heads, join->id));
	if (join->how)
		text_list_add(&state->notes, text_format("the sandbox's commits on %s are %s",
							 branch ? branch : "HEAD", join->how));
}

/* If both sides have switched to one branch, they have come from where that branch was. */
static enum join_outcome join_commits(const struct git_sides *sides, const struct heads *heads,
				      struct join *out)
{
	const char *guests = heads->value[SIDE_GUEST];
	scoped_free char *start = refs_resolve(&sides->refs[SIDE_BASE], guests);
	struct heads of_branch = *heads;

	if (refs_target(guests) && same_or_none(guests, heads->value[SIDE_HOST]) &&
	    !same_or_none(guests, heads->value[SIDE_BASE]))
		of_branch.id[SIDE_BASE] = start;
	return commits_join(sides->objects, &of_branch, out);
}

static int merge_checkout(struct repository_sync *state, const char *git_dir,
			  struct text_list *settled)
{
	struct objects *objects = state->sides->objects;
	scoped_heads heads = git_sides_heads(state->sides, git_dir);
	const struct work_tree tree = {state->sync->review, state->repository, git_dir, objects,
				       &heads};
	scoped_join join = {0};
	char *fork = NULL;

	if (heads_go_with_host(&heads))
		return go_with_host(state, &tree, settled);
	if (git_sides_abandoned_merge(state->sides, state->repository, git_dir) &&
	    work_tree_take_bases_back(&tree, state->sides, &fork) < 0)
		return -EBADMSG;
	heads.lacks_hosts_staged = fork != NULL;
	if (fork)
		text_replace(&heads.id[SIDE_BASE], fork);

	const enum join_outcome outcome = join_commits(state->sides, &heads, &join);

	if (outcome == JOIN_FAILED && join.how)
		stop(state, join.how, "; 'cordon apply --branch BRANCH' takes them as they are");
	if (outcome == JOIN_FAILED || !heads.value[SIDE_GUEST] ||
	    !refs_is_value(heads.value[SIDE_GUEST]))
		return state->is_stuck ? 0 : -EBADMSG;
	set_head(state, git_dir, &heads, &join, settled);

	int err = merge_index(state, git_dir, &heads, &join);

	if (outcome == JOIN_OVERLAPS)
		text_list_add(&state->result->merging, text_copy(git_dir));
	if (err == 0 && outcome == JOIN_OVERLAPS)
		err = add_text(state, git_dir, "MERGE_HEAD", heads.id[SIDE_HOST]);
	if (err == 0 && outcome == JOIN_OVERLAPS)
		err = add_text(state, git_dir, "MERGE_MSG", "Merge the host's commits");
	return err;
}

/* In a reftable a log goes with an edit of its ref, even one that leaves the host's value. */
static void keep_table_logs(struct repository_sync *state)
{
	const struct refs *refs = state->sides->refs;
	scoped_list names = {0};

	refs_list_changed_logs(&refs[SIDE_GUEST], &refs[SIDE_BASE], &names);
	for (size_t i = 0; i < names.count; i++) {
		scoped_free char *hosts = refs_value(&refs[SIDE_HOST], names.items[i]);

		if (!hosts || text_list_has(&state->names, names.items[i]))
			continue;
		text_list_add(&state->names, text_copy(names.items[i]));
		text_list_add(&state->values, move_pointer(&hosts));
	}
}

static int render_refs(struct repository_sync *state)
{
	const struct git_sides *sides = state->sides;
	scoped_free struct ref_edit *edits =
		must_have(calloc(state->names.count + 1, sizeof(*edits)));

	for (size_t i = 0; i < state->names.count; i++)
		edits[i] = (struct ref_edit){
			state->names.items[i],
			*state->values.items[i] ? state->values.items[i] : NULL,
			&sides->refs[SIDE_GUEST], &sides->refs[SIDE_BASE],
			state->joins_stash && text_equal(state->names.items[i], STASH_REF)
				? &state->stash.log
				: NULL};
	return refs_render(&sides->refs[SIDE_HOST], edits, state->names.count, sides->objects,
			   &state->result->state);
}

/* A guest that has fetched more of a shallow history needs its own list of where that ends. */
static void keep_shallow_list(struct repository_sync *state)
{
	struct review *review = state->sync->review;
	scoped_free char *path = path_join(state->repository->path, "shallow");
	const struct delta *list = delta_find(review, path);
	scoped_free char *content = list && S_ISREG(list->guest.mode) && !list->guest.withheld
					    ? merged_content_path(&review->merged, &list->guest)
					    : NULL;

	if (list && list->differs)
		git_files_add(&state->result->state, "shallow", content);
}

static int merge_state(struct repository_sync *state)
{
	const struct git_sides *sides = state->sides;
	scoped_list git_dirs = {0};
	scoped_list settled = {0};
	bool host_has_moved = false;
	bool guest_is_midway = false;
	int err = 0;

	git_sides_list_git_dirs(sides, &git_dirs);
	for (size_t i = 0; i < git_dirs.count; i++) {
		const char *git_dir = git_dirs.items[i];
		scoped_heads heads = git_sides_heads(sides, git_dir);
		const bool guest_has_moved = has_moved(sides, SIDE_GUEST, git_dir);
		const bool is_busy = git_sides_is_midway(sides, SIDE_GUEST, git_dir) &&
				     !git_sides_is_midway(sides, SIDE_BASE, git_dir);

		guest_is_midway |= is_busy;
		host_has_moved |=
			(guest_has_moved || is_busy) && has_moved(sides, SIDE_HOST, git_dir);
		if (guest_has_moved && git_sides_is_midway(sides, SIDE_HOST, git_dir))
			stop(state,
			     "Git is in the middle of something on the host, such as a merge",
			     "; finish that first");
		else if ((guest_has_moved || heads_go_with_host(&heads)) && !is_busy && err == 0)
			err = merge_checkout(state, git_dir, &settled);
	}
	if (guest_is_midway && host_has_moved)
		stop(state, "Git is in the middle of something in the sandbox, such as a merge",
		     "; finish that first");
	state->is_stuck |= guest_is_midway;
	if (err < 0 || state->is_stuck)
		return err;
	merge_stash(state, &settled);
	merge_other_refs(state, &settled);
	keep_table_logs(state);
	keep_shallow_list(state);
	return render_refs(state);
}

static void move_items(struct text_list *to, const struct text_list *from)
{
	for (size_t i = 0; i < from->count; i++) {
		text_list_add_once(to, from->items[i]);
	}
}

int sync_plan_state(struct sync *sync, struct delta *repository, struct objects *objects,
		    struct sync_repository *result)
{
	scoped_git_sides sides = {0};
	__attribute__((cleanup(repository_sync_free))) struct repository_sync state = {
		sync, repository, &sides, result, .is_stuck = false};
	const int err = git_sides_open(sync->review, repository, objects, &sides);

	if (err < 0)
		return err;
	objects_start_writing(objects);
	if (merge_state(&state) < 0) {
		scoped_free char *loss = git_sides_describe_loss(
			&sides, sync->review->sandbox->name, repository->label);

		stop(&state, loss, "");
	}
	if (state.is_stuck)
		return 1;
	move_items(&sync->notes, &state.notes);
	move_items(&sync->marked, &state.marked);
	vector_for_each(object, &objects->written)
		git_files_add(&result->objects, object->name, object->content);
	result->joins_stash = state.joins_stash;
	return 0;
}
