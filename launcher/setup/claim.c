#include "launcher/setup/claim.h"

#include <string.h>

#include "base/escape.h"
#include "base/scoped.h"
#include "cli/masking/masking.h"
#include "launcher/setup/resume.h"
#include "layer/end_note.h"
#include "layer/recovery.h"
#include "state/branch.h"
#include "state/catalog.h"
#include "state/home.h"
#include "state/naming.h"
#include "state/reserve.h"
#include "state/retarget.h"
#include "state/review_client.h"

enum {
	COMMAND_BYTES = 200
};

static bool same_text(const char *left, const char *right)
{
	return left && right ? text_equal(left, right) : left == right;
}

static int refuse_target(const struct sandbox *sandbox, const struct layout *layout,
			 struct problem *problem)
{
	const char *target = sandbox->info.target;
	scoped_free char *word = escape_shell_word(target ? target : "");
	scoped_free char *advice = target && layout->target ? retarget_advise(sandbox) : NULL;

	return problem_set(problem, -EXDEV,
			   "sandbox %s has a different target; continue it with %s%s, or "
			   "choose another --name%s%s",
			   sandbox->name, target ? "-C " : "--no-target", target ? word : "",
			   advice ? "; " : "", advice ? advice : "");
}

static int refuse_repository(const struct sandbox *sandbox, const struct layout *layout,
			     struct problem *problem)
{
	if (layout->git_options && text_list_has(&sandbox->info.shown, sandbox->info.repository))
		return problem_set(problem, -EXDEV,
				   "sandbox %s has used the git repository '%s'; continue it with "
				   "%s, or choose another --name",
				   sandbox->name, sandbox->info.repository, layout->git_options);
	return problem_set(problem, -EXDEV,
			   "the target's git repository is not the one that sandbox %s began with; "
			   "choose another --name",
			   sandbox->name);
}

static int check_continuable(const struct sandbox *sandbox, const struct policy *policy,
			     const struct layout *layout, struct problem *problem)
{
	const struct info *info = &sandbox->info;

	if (!same_text(info->target, layout->target))
		return refuse_target(sandbox, layout, problem);
	if (info->repository && !same_text(info->repository, layout->repository))
		return refuse_repository(sandbox, layout, problem);
	if (!same_text(info->home, policy->home))
		return problem_set(problem, -EXDEV,
				   "sandbox %s has a different home; continue it %s --home%s%s, or "
				   "choose another --name",
				   sandbox->name, info->home ? "with" : "without",
				   info->home ? " " : "", info->home ? info->home : "");
	if (policy->remove && !policy_copies_sandbox(policy))
		return problem_set(
			problem, -EEXIST,
			"--rm would throw away what sandbox %s already holds; drop --rm, "
			"or choose another --name",
			sandbox->name);
	return 0;
}

int claim_refuse_running(const char *name, struct problem *problem)
{
	return problem_set(problem, -EBUSY,
			   "sandbox %s is in use by another run; join that with 'cordon exec %s -- "
			   "COMMAND', end it with 'cordon stop %s', or choose another --name",
			   name, name, name);
}

/* Puts a transient copy in the place of `sandbox`. */
static int change_to_copy(const struct state *state, struct sandbox *sandbox,
			  struct problem *problem)
{
	scoped_sandbox original = *sandbox;

	*sandbox = SANDBOX_NONE;

	int err = sandbox_create(state, true, NULL, sandbox);

	if (err < 0)
		return naming_refuse_creation(state, err, problem);
	err = branch_make(state, &original, sandbox->directory, BRANCH_UNSYNCED);
	if (err == 0)
		err = catalog_read_info(sandbox);
	if (err == 0)
		return 0;
	sandbox_remove(sandbox);
	return problem_set(problem, err,
			   "cannot copy sandbox %s to learn in it: %s; make room in '%s'",
			   original.name, strerror(-err), state->path);
}

/* A run may do without its origin's home, since a branch holds nothing of that. */
static int check_origin(const struct info *info, const struct policy *policy,
			const struct layout *layout, struct problem *problem)
{
	if (!same_text(info->target, layout->target))
		return problem_set(
			problem, -EXDEV,
			"sandbox %s has a different target; leave out -C and --no-target, or "
			"bring it to this one with 'cordon fork' and 'cordon retarget'",
			policy->from);
	if (info->repository && !same_text(info->repository, layout->repository))
		return problem_set(problem, -EXDEV,
				   "sandbox %s has used the git repository '%s'; %s%s",
				   policy->from, info->repository,
				   layout->git_options ? "start from it with "
						       : "the target no longer has that one",
				   layout->git_options ?: "");
	if (policy->home && !same_text(info->home, policy->home))
		return problem_set(problem, -EXDEV,
				   "sandbox %s was not prepared with --home %s; drop that option",
				   policy->from, policy->home);
	return 0;
}

static int prepare_draft(struct draft *draft, const struct policy *policy,
			 const struct layout *layout, struct problem *problem)
{
	struct sandbox *sandbox = &draft->sandbox;
	int err = check_origin(&sandbox->info, policy, layout, problem);

	if (err < 0)
		return err;
	text_replace(&sandbox->info.home, text_copy_optional(policy->home));
	text_replace(&sandbox->name, text_copy(policy->from)); /* any damage is the origin's */
	err = resume_layer(sandbox, layout);
	return err < 0 ? catalog_explain(sandbox, err, problem) : 0;
}

static int take_named(const struct state *state, const struct policy *policy,
		      const struct layout *layout, struct sandbox *out, struct problem *problem)
{
	int err = naming_lock_existing(state, policy->name, out);

	if (err == -ENOENT) {
		err = sandbox_create(state, policy->remove, policy->name, out);
		return err < 0 ? naming_refuse_creation(state, err, problem) : 0;
	}
	if (err == -EBUSY)
		return claim_refuse_running(policy->name, problem);
	if (policy->from)
		return problem_set(
			problem, -EEXIST,
			"there is a sandbox %s already; choose another --name, or drop --from",
			policy->name);
	if (err == 0)
		err = catalog_read_info(out);
	if (err == 0 && out->info.is_rebuilt)
		err = -EBADMSG;
	if (err < 0)
		return catalog_explain(out, err, problem);
	catalog_say_losses(out);
	err = check_continuable(out, policy, layout, problem);
	if (err == 0)
		err = home_save(state, out, problem);
	if (err == 0 && policy_copies_sandbox(policy))
		err = change_to_copy(state, out, problem);
	if (err < 0)
		return err;
	err = resume_layer(out, layout);
	return err < 0 ? catalog_explain(out, err, problem) : 0;
}

static char *describe_word(const char *word)
{
	scoped_free char *masked = mask_text(word);

	return escape_shell_word(masked);
}

static char *describe_command(char *const *command)
{
	if (!*command)
		return text_copy("");

	scoped_free char *text = describe_word(*command);

	while (*++command && strlen(text) <= COMMAND_BYTES) {
		scoped_free char *word = describe_word(*command);

		text_replace(&text, text_format("%s %s", text, word));
	}
	return text_format("%.*s%s", COMMAND_BYTES, text,
			   strlen(text) > COMMAND_BYTES ? "..." : "");
}

/* Changes in the project or in a shown directory are not the home's, in any later run either. */
static void note_home(struct info *info, const struct layout *layout)
{
	const char *home = layout->private_home;

	text_replace(&info->unsaved_home, text_copy(home));
	for (size_t i = 0; i < layout->count; i++) {
		const char *path = layout->parts[i].path;

		if (path_below(path, home) && !text_list_has(&info->apart, path))
			text_list_add(&info->apart, text_copy(path));
	}
}

static void note_shown(struct info *info, const struct policy *policy, const struct layout *layout)
{
	for (size_t i = 0; i < policy->allow_read.count; i++) {
		scoped_resolution resolution = {0};

		if (path_resolve(policy->allow_read.items[i], &resolution) == 0)
			text_list_add_once(&info->shown, resolution.end);
	}
	for (size_t i = 0; i < layout->count; i++) {
		const struct view_part *part = &layout->parts[i];

		if (part->kind == VIEW_SHOWN && !text_list_has(&info->shown, part->path))
			text_list_add_once(&info->toolchains, part->path);
	}
	for (size_t i = 0; i < layout->variables.count; i++) {
		const char *value = strchr(layout->variables.items[i], '=') + 1;

		if (value[0] == '/')
			text_list_add_once(&info->toolchains, value);
	}
	text_replace(&info->guest_home, text_copy(layout->home));
}

int claim_note_shown(struct sandbox *sandbox, const struct layout *layout, const char *path)
{
	if (layout->private_home)
		note_home(&sandbox->info, layout);
	text_list_add_once(&sandbox->info.shown, path);
	return info_write(sandbox->directory, &sandbox->info);
}

static int note_run(struct sandbox *sandbox, const struct policy *policy,
		    const struct layout *layout, char *const *command)
{
	struct info *info = &sandbox->info;

	if (!info->created) {
		info->created = time(NULL);
		info->target = text_copy_optional(layout->target);
		info->home = text_copy_optional(policy->home);
	}
	text_replace(&info->target_id, layout->target ? retarget_identify(layout->target) : NULL);
	/* The option that shows it may come only with a later run. */
	if (!info->repository) {
		info->repository = text_copy_optional(layout->repository);
		info->git_dir = text_copy_optional(layout->git_dir);
	}
	if (policy->home)
		note_home(info, layout);
	note_shown(info, policy, layout);
	info->named = policy->name != NULL;

	end_note_remove(sandbox->directory);

	scoped_free char *words = describe_command(command);
	int err = policy_keeps_journal(policy) ? recovery_note_mount(sandbox->directory) : 0;

	if (err == 0)
		err = info_note_command(sandbox->directory, info, words);
	if (err == 0)
		err = info_write(sandbox->directory, info);
	return err < 0 ? err : sandbox_mark_running(sandbox);
}

int claim_sandbox(const struct state *state, const struct policy *policy,
		  const struct layout *layout, char *const *command, struct draft *draft,
		  struct sandbox *out, struct problem *problem)
{
	scoped_fd turn = HOST_FD_NONE;
	int err = policy->from ? prepare_draft(draft, policy, layout, problem) : 0;

	if (err < 0)
		return err;
	if (policy->remove)
		catalog_remove_leftovers(state);
	err = policy->name ? naming_await_turn(state, &turn)
			   : sandbox_create(state, policy->remove, NULL, out);
	if (err < 0)
		return naming_refuse_creation(state, err, problem);
	err = policy->name ? take_named(state, policy, layout, out, problem) : 0;
	if (err < 0)
		return err;
	if (policy->from && (err = draft_become(draft, out)) < 0) {
		sandbox_remove(out);
		return naming_refuse_creation(state, err, problem);
	}
	do
		err = note_run(out, policy, layout, command);
	while (reserve_answers(state, err));
	if (err < 0 && (policy->from || sandbox_is_unused(out)))
		sandbox_remove(out);
	return err < 0 ? naming_refuse_creation(state, err, problem) : 0;
}
