#include "state/retarget.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/path.h"
#include "base/scoped.h"
#include "cli/say.h"
#include "layer/layer.h"
#include "layer/relocate.h"
#include "layer/save.h"
#include "state/catalog.h"
#include "state/denied.h"
#include "state/review_client.h"
#include "state/worktree.h"

/* An inode's number is used again, so it counts only with the time of birth. */
char *retarget_identify(const char *directory)
{
	struct statx status;

	if (stat_name((struct host_fd){AT_FDCWD}, directory, &status) < 0 ||
	    !(status.stx_mask & STATX_BTIME) || status.stx_btime.tv_nsec == 0)
		return NULL;
	return text_format("%llu:%lld.%09u", (unsigned long long)status.stx_ino,
			   (long long)status.stx_btime.tv_sec, status.stx_btime.tv_nsec);
}

/* A link that was left in the old place counts as gone too: no run or review follows it. */
static bool is_gone(const char *path)
{
	scoped_resolution resolution = {0};

	path_resolve(path, &resolution);
	return resolution.error == -ENOENT || resolution.links.count > 0;
}

char *retarget_find_moved(const struct info *info, const char *directory)
{
	if (!directory || !info->target_id || !info->target || !is_gone(info->target))
		return NULL;
	for (scoped_free char *path = text_copy(directory); !text_equal(path, "/");
	     text_replace(&path, path_parent(path))) {
		scoped_free char *id = retarget_identify(path);

		if (id && text_equal(id, info->target_id))
			return move_pointer(&path);
	}
	return NULL;
}

static char *rebase(const char *path, const char *from, const char *to)
{
	return path_within(path, from) ? text_format("%s%s", to, path + strlen(from))
				       : text_copy(path);
}

char *retarget_respell(const struct deny_rule *rule, const char *from)
{
	const char *below = rule->directory + strlen(from);
	scoped_free char *directory = *rule->pattern ? glob_quote(below) : text_copy(below);

	if (!strchr("/~", rule->written[0]) && !strstr(rule->written, "../"))
		return text_copy(rule->written);
	return text_format(".%s%s", directory, rule->pattern);
}

/* Such as one with a wildcard for the project's name, which may not match the new one. */
static bool reaches_from_above(const struct deny_rule *rule, const char *target)
{
	return path_below(target, rule->directory) &&
	       (!*rule->pattern ||
		glob_covers(&rule->glob, path_relative(target, rule->directory), true) ||
		glob_reaches_into(&rule->glob, path_relative(target, rule->directory)));
}

static bool has_rule_from_above(const struct sandbox *sandbox)
{
	struct deny_rules rules = {0};
	bool found = deny_rules_load(sandbox->directory, &rules) < 0;

	for (size_t i = 0; i < rules.count; i++)
		found |= reaches_from_above(&rules.items[i], sandbox->info.target);
	deny_rules_free(&rules);
	return found;
}

/* The old rules stay, since there may still be something in the old place. */
static int move_rules(const struct sandbox *sandbox, const char *from, const char *to)
{
	struct deny_rules rules = {0};
	int err = deny_rules_load(sandbox->directory, &rules);

	for (size_t i = 0, count = rules.count; i < count && err == 0; i++) {
		const struct deny_rule rule = rules.items[i];

		if (reaches_from_above(&rule, from))
			say("--deny-read '%s' starts above the old target, and may not cover the "
			    "new "
			    "one; give the next run a rule for that",
			    rule.written);
		if (!path_within(rule.directory, from))
			continue;

		scoped_free char *directory = rebase(rule.directory, from, to);
		scoped_free char *written = retarget_respell(&rule, from);

		deny_rules_add(&rules, written, directory, rule.pattern);
	}
	if (err == 0)
		err = deny_rules_save(&rules, sandbox->directory);
	deny_rules_free(&rules);
	return err;
}

/*
 * A project that was copied, or moved to another disk, has new inodes. Its files keep their sizes
 * and mtimes, so a metacopy knows its content by those.
 */
static void rebind_metacopy(struct layer_node *node)
{
	const struct baseline *base = node->origin ? node->origin->baseline : NULL;
	scoped_free char *path = base ? layer_host_path(node->origin) : NULL;
	struct statx status;

	if (!path || stat_name((struct host_fd){AT_FDCWD}, path, &status) < 0 ||
	    !S_ISREG(status.stx_mode) || status.stx_size != base->size ||
	    !same_time(time_of(status.stx_mtime), base->mtime))
		return;
	node->inode = status.stx_ino;
	node->birth =
		status.stx_mask & STATX_BTIME ? time_of(status.stx_btime) : (struct timespec){0};
	node->state.filled = time_of(status.stx_ctime);
}

/* `repository` is where the sandbox's is now, if it has one. */
static int move_layer(const struct sandbox *sandbox, const char *target, const char *repository)
{
	const struct info *info = &sandbox->info;
	scoped_layer layer = NULL;
	int err = layer_open(sandbox->directory, &layer);

	if (err < 0 || !layer->target)
		return err;

	/* After an interruption, the journal is ahead of the info. */
	scoped_free char *from = text_copy(layer->target);

	if (repository) {
		err = layer_relocate(layer, info->repository, repository);
		if (!text_equal(from, target))
			text_replace(&from, rebase(from, info->repository, repository));
	}
	if (err == 0)
		err = layer_relocate(layer, from, target);
	if (err < 0)
		return err;
	text_replace(&layer->target, text_copy(target));
	for_each_layer_node(node, layer) {
		if (node->state.is_metacopy)
			rebind_metacopy(node);
	}
	layer_renumber_anchors(layer);
	return layer_save(layer, sandbox->directory);
}

static int move_info(struct sandbox *sandbox, const char *target, const struct worktree_link *link)
{
	struct info *info = &sandbox->info;

	for (size_t i = 0; i < info->shown.count; i++)
		text_replace(&info->shown.items[i],
			     rebase(info->shown.items[i], info->target, target));
	text_replace(&info->target, text_copy(target));
	text_replace(&info->target_id, retarget_identify(target));
	if (info->repository) {
		text_replace(&info->repository, text_copy(link->repository));
		text_replace(&info->git_dir, text_copy(link->way.end));
	}
	return info_write(sandbox->directory, info);
}

static int check_target(const struct state *state, const struct sandbox *sandbox,
			const char *target, struct problem *problem)
{
	if (!sandbox->info.target)
		return problem_set(problem, -EINVAL,
				   "sandbox %s has no target; take its files with 'cordon export'",
				   sandbox->name);
	if (text_equal(target, "/") || text_equal(sandbox->info.target, "/") ||
	    path_within(target, state->path))
		return problem_set(problem, -EINVAL,
				   "a sandbox cannot move to or from the root directory, or into "
				   "cordon's state directory; take its files with 'cordon export'");
	if (review_was_interrupted(sandbox))
		return problem_set(
			problem, -ECANCELED,
			"an apply of sandbox %s to '%s' was interrupted; move the project "
			"back there, and run 'cordon diff %s' to complete it",
			sandbox->name, sandbox->info.target, sandbox->name);
	return 0;
}

int retarget(const struct state *state, struct sandbox *sandbox, const char *target,
	     struct problem *problem)
{
	const struct info *info = &sandbox->info;
	scoped_worktree_link link = {0};
	int err = check_target(state, sandbox, target, problem);

	if (err < 0)
		return err;
	if (info->repository &&
	    !(worktree_find(target, &link) && worktree_link_counts(&link, target, &info->shown)))
		return problem_set(problem, -EXDEV,
				   "no repository names '%s' as its working tree, and sandbox %s "
				   "needs one; run 'git worktree repair' there, and try again",
				   target, sandbox->name);
	err = move_rules(sandbox, info->target, target);
	if (err == 0)
		err = move_layer(sandbox, target, link.repository);
	if (err == -EEXIST)
		return problem_set(problem, err,
				   "sandbox %s has files of its own at '%s' or on the way there; "
				   "move the project somewhere else, or use 'cordon export'",
				   sandbox->name, target);
	if (err == 0)
		err = move_info(sandbox, target, &link);
	if (err < 0)
		return catalog_explain(sandbox, err, problem);
	say("the target of sandbox %s is now '%s'", sandbox->name, target);
	return 0;
}

int retarget_follow(const struct state *state, struct sandbox *sandbox, const char *directory,
		    struct problem *problem)
{
	scoped_free char *target = retarget_find_moved(&sandbox->info, directory);

	/* No rule may lose its hold without the operator's having asked for the move. */
	return target && !has_rule_from_above(sandbox) ? retarget(state, sandbox, target, problem)
						       : 0;
}

char *retarget_advise(const struct sandbox *sandbox)
{
	return text_format("if the project has moved, run 'cordon retarget %s' in its new place",
			   sandbox->name);
}
