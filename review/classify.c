/* Says of each path whether it is Git's, ignored or risky. */
#include <string.h>

#include "base/path.h"
#include "review/bookkeeping.h"
#include "review/config_merge.h"
#include "review/doubt.h"
#include "review/hooks.h"
#include "review/ignore.h"
#include "review/lfs.h"
#include "review/metacopies.h"
#include "review/risk.h"
#include "state/worktree.h"

struct surroundings {
	const struct delta *top;
	const char *risk_top;
	const struct ignore *ignore;
	struct text_list *hooks; /* absolute paths */
	const char *risk;	 /* of everything in here */
	bool carried; /* the guest moved a directory that is not ignored, and all in it goes along
		       */
};

static bool is_ignored(const struct ignore *ignore, const struct delta *delta)
{
	mode_t before = delta->host.mode;
	mode_t after = delta->guest.mode;

	if (!ignore || !delta->parent ||
	    (before && !ignore_matches(ignore, delta->path, S_ISDIR(before))) ||
	    (after && !ignore_matches(ignore, delta->path, S_ISDIR(after))))
		return false;
	return !before || S_ISDIR(before) || !ignore->checkout ||
	       !checkout_tracks(ignore->checkout, delta->path);
}

static bool is_directory_or_none(mode_t mode)
{
	return !mode || S_ISDIR(mode);
}

/* The host's `.git` may be a file or a link that leads to a directory beside it. */
static bool is_linked_from_target(struct review *review, const struct delta *delta)
{
	scoped_worktree_link link = {0};

	return S_ISDIR(delta->host.mode) &&
	       risk_looks_like_repository(&review->merged, &delta->guest) &&
	       worktree_find(review->sandbox->info.target, &link) &&
	       text_equal(link.repository, delta->path);
}

/* Inside another, only the host's own count: those of submodules and of linked worktrees. */
static bool is_repository(struct review *review, const struct delta *delta)
{
	const struct delta *outer = delta->parent ? delta->parent->repository : NULL;

	if (!S_ISDIR(delta->guest.mode) || !is_directory_or_none(delta->host.mode))
		return false;
	if (!outer)
		return text_equal(delta->parent ? delta->name : delta->label, ".git") ||
		       (delta->parent && is_linked_from_target(review, delta));

	const char *inside = path_relative(delta->path, outer->path);
	scoped_free char *head = path_join(delta->path, "HEAD");

	return (text_starts(inside, "modules/") || text_starts(inside, "worktrees/")) &&
	       S_ISREG(walker_mode(&review->merged.walker, head));
}

static enum role role_of(struct review *review, struct delta *delta)
{
	bool is_directory = S_ISDIR(delta->host.mode) || S_ISDIR(delta->guest.mode);
	const char *inside = path_relative(delta->path, delta->repository->path);
	enum role role = role_in_repository(inside, is_directory);

	/* A branch `a` may give way to `a/b`, and so a file to a directory. */
	bool may_be_file = !is_directory || strchr(inside, '/');
	mode_t before = may_be_file && S_ISREG(delta->host.mode) ? 0 : delta->host.mode;
	mode_t after = may_be_file && S_ISREG(delta->guest.mode) ? 0 : delta->guest.mode;

	if (is_directory_or_none(before) && is_directory_or_none(after))
		return lfs_is_stock_hook(&review->merged, delta) ? ROLE_DISPOSABLE : role;
	if (delta->host.mode && role != ROLE_OTHER)
		delta->refusal = "it replaces one of Git's files with something of another type";
	return ROLE_OTHER;
}

static void assign_role(struct review *review, struct delta *delta)
{
	if (is_repository(review, delta)) {
		delta->repository = delta;
		delta->role = delta->differs && delta->host.mode ? ROLE_OTHER : ROLE_REPOSITORY;
	} else if (delta->parent && delta->parent->repository) {
		delta->repository = delta->parent->repository;
		delta->role = role_of(review, delta);
	} else if (text_equal(delta->name, ".git") || (delta->parent && delta->parent->role)) {
		delta->role = ROLE_OTHER;
	}
}

static bool link_escapes(struct review *review, const struct delta *top, const struct delta *delta)
{
	scoped_free char *text = NULL;

	return merged_read(&review->merged, &delta->guest, PATH_MAX, &text) < 0 ||
	       risk_link_escapes(&review->merged, &top->guest, top->path, delta->path, text);
}

static const char *find_risk(struct review *review, const struct delta *delta,
			     const struct surroundings *around)
{
	if (delta_is_withheld(delta))
		return risk_withheld;
	if (S_ISLNK(delta->guest.mode) && link_escapes(review, around->top, delta))
		return risk_outside_link;
	if (delta->role)
		return delta->role == ROLE_OTHER ? risk_in_git : around->risk;
	if (hooks_include(around->hooks, delta->path, S_ISLNK(delta->guest.mode)))
		return risk_pointed_at;
	return around->risk ? around->risk
			    : risk_of_path(around->risk_top, delta->path,
					   S_ISLNK(delta->guest.mode), delta->ignored);
}

static bool was_moved(const struct delta *delta)
{
	return delta->guest.host && !text_equal(delta->guest.host, delta->path);
}

static void classify_one(struct review *review, struct delta *delta,
			 const struct surroundings *around)
{
	assign_role(review, delta);
	delta->ignored = !delta->role && !(around->carried && was_moved(delta)) &&
			 is_ignored(around->ignore, delta);
	if (delta->differs && !delta_is_implied(delta))
		delta->risk = find_risk(review, delta, around);
	bookkeeping_classify(review, delta, around->ignore ? around->ignore->checkout : NULL);
	config_merge_classify(review, delta);
	/* git_plan.c settles these, and they never stop an apply. */
	if (delta_is_gits(delta))
		delta->conflict = NULL;
}

/* NOLINTBEGIN(misc-no-recursion): as deep as the list is. */
static void classify_directory(struct review *review, struct delta *directory,
			       const struct surroundings *outside)
{
	scoped_ignore ignore =
		ignore_enter(outside->ignore, &review->merged.walker, directory->path,
			     S_ISDIR(directory->host.mode) && !directory->role);
	bool is_lookalike = directory->repository != directory &&
			    risk_looks_like_repository(&review->merged, &directory->guest);

	if (ignore.checkout && !ignore.outer)
		checkout_list_hooks(ignore.checkout, outside->hooks);
	if (directory == outside->top)
		hooks_add_risky_links(directory->path, outside->hooks);
	for (size_t i = directory->index + 1; i < directory->end; i = review->deltas[i]->end) {
		struct delta *delta = review->deltas[i];
		struct surroundings around = *outside;

		around.ignore = &ignore;
		around.carried |= was_moved(directory) && !directory->ignored;
		if (is_lookalike && !around.risk)
			around.risk = risk_in_lookalike(delta->name);
		classify_one(review, delta, &around);
		if (delta->end > i + 1)
			classify_directory(review, delta, &around);
	}
}

/* The rules of a working tree that starts above the target hold in it too. */
static void descend_to_top(struct review *review, struct delta *top, const char *directory,
			   const struct surroundings *outside)
{
	if (text_equal(directory, top->path)) {
		classify_one(review, top, outside);
		classify_directory(review, top, outside);
		return;
	}

	scoped_ignore ignore =
		ignore_enter(outside->ignore, &review->merged.walker, directory, true);
	const char *end = strchrnul(path_relative(top->path, directory), '/');
	scoped_free char *next = must_have(strndup(top->path, (size_t)(end - top->path)));
	struct surroundings around = *outside;

	if (ignore.checkout && !ignore.outer)
		checkout_list_hooks(ignore.checkout, outside->hooks);
	/* A project in an ignored directory is no part of that working tree. */
	around.ignore = ignore_matches(&ignore, next, true) ? NULL : &ignore;
	descend_to_top(review, top, around.ignore ? next : top->path, &around);
}
/* NOLINTEND(misc-no-recursion) */

static void settle_move(struct delta *source, struct delta *destination)
{
	/* What passes for one of Git's files may be dropped, so to the project this is a removal.
	 */
	if (delta_is_gits(destination) && !source->role)
		source->to = destination->from = NULL;
	/* The host's file itself moves, with whatever has been done to it. */
	else if (destination->guest.host &&
		 (!merged_is_metacopy(&destination->guest) || metacopy_carries(source)))
		source->conflict = NULL;
}

/* Both ends of a rename are shown and applied together. */
static void align_renames(struct review *review)
{
	for_each_delta(delta, review) {
		if (delta->to)
			settle_move(delta, delta->to);
	}
	for_each_delta(delta, review) {
		const struct delta *partner = delta_partner(delta);

		if (partner && !partner->ignored)
			delta->ignored = false;
	}
}

void review_classify(struct review *review)
{
	scoped_list hooks = {0};

	for (size_t i = 0; i < review->count; i = review->deltas[i]->end) {
		struct delta *top = review->deltas[i];
		scoped_free char *start =
			text_equal(top->label, ".") ? checkout_find_top(top->path) : NULL;
		scoped_free char *risk_top = risk_find_top(top->path);

		descend_to_top(
			review, top, start ? start : top->path,
			&(struct surroundings){.top = top, .risk_top = risk_top, .hooks = &hooks});
	}
	doubt_classify(review);
	align_renames(review);
}
