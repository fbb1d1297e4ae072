#include "policy/resolve/resolve.h"

#include <string.h>
#include <unistd.h>

#include "base/scoped.h"
#include "cli/output_path.h"
#include "policy/environment.h"
#include "policy/git/author.h"
#include "policy/resolve/agent_files.h"
#include "policy/resolve/image_client.h"
#include "policy/resolve/remembered.h"
#include "policy/toolchains.h"

/* Each of `variables` is NAME=VALUE, and gives way to -e. */
static void offer_variables(struct resolved_policy *resolved, const struct text_list *variables)
{
	for (size_t i = 0; i < variables->count; i++) {
		scoped_free char *name = text_copy(variables->items[i]);
		char *value = name;

		strsep(&value, "=");
		if (!environment_get(resolved->environment.items, name))
			environment_set(&resolved->environment, name, value);
	}
}

static bool is_anothers(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && status.st_uid != geteuid();
}

/*
 * Git refuses another user's repository, lest that user run commands as us. In the sandbox they
 * may: it is there to run the target's code. A CI checkout often belongs to the runner.
 */
static void trust_checkout(struct resolved_policy *resolved)
{
	const char *target = resolved->layout.target;
	scoped_free char *git_dir = target ? path_join(target, ".git") : NULL;

	if (!target || !(is_anothers(target) || is_anothers(git_dir)) ||
	    environment_get(resolved->environment.items, "GIT_CONFIG_COUNT"))
		return;
	environment_set(&resolved->environment, "GIT_CONFIG_COUNT", "1");
	environment_set(&resolved->environment, "GIT_CONFIG_KEY_0", "safe.directory");
	environment_set(&resolved->environment, "GIT_CONFIG_VALUE_0", "*");
}

/* Guests may read all of an image, so a link that came with the project must not choose it. */
static int check_root_directory(const struct policy *policy, struct problem *problem)
{
	if (policy->image_key)
		return problem_set(
			problem, -EINVAL,
			"--image '%s' is a directory, which --image-key cannot check; make "
			"a tar of it, and sign that",
			policy->image);
	return output_path_check(policy->no_target ? NULL : policy->target ?: ".", "image", policy->image, problem);
}

static int open_image(struct resolved_policy *resolved, const struct policy *policy,
		      struct image_stamp *image, struct problem *problem)
{
	resolved->layout.system_root = image_find_directory(policy->image);
	if (resolved->layout.system_root)
		return check_root_directory(policy, problem);

	int err = image_open(&resolved->state, policy, image, &resolved->image, problem);

	if (err < 0)
		return err;
	resolved->layout.system_root = image_root(&resolved->state, image);
	if (policy->root)
		resolved->image_owner_count =
			image_read_owners(resolved->image, &resolved->image_owners);
	resolved->image_id = text_copy(image->id);
	resolved->image_digest = text_copy(image->digest);
	resolved->image_key_fingerprint =
		*image->fingerprint ? text_copy(image->fingerprint) : NULL;
	return 0;
}

int policy_recall(struct resolved_policy *resolved, struct policy *policy, struct problem *problem)
{
	scoped_account account = {0};

	if (!policy->name && !policy->from)
		return 0;
	account_find(&account);

	const int err = state_open(&account, &resolved->state, problem);

	return err < 0 ? err : remembered_recall(&resolved->state, policy, problem);
}

int policy_resolve(struct resolved_policy *resolved, const struct policy *policy,
		   struct problem *problem)
{
	scoped_account account = {0};
	scoped_stamp image = {0};

	account_find(&account);

	int err = resolved->state.path ? 0 : state_open(&account, &resolved->state, problem);

	if (err == 0 && policy->image)
		err = open_image(resolved, policy, &image, problem);
	if (err == 0)
		err = layout_build(&resolved->layout, policy, &account, resolved->state.path,
				   problem);
	if (err == 0 && toolchains_include(&policy->toolchains, "git"))
		err = git_author_show(&resolved->layout, problem);
	if (err < 0)
		return err;
	agent_add_etc_files(policy, &resolved->layout);
	environment_build(policy, environ, resolved->layout.home,
			  policy->root ? "root" : account.name, &resolved->environment);
	if (policy->image)
		environment_adopt(policy, &image.variables, &resolved->layout.with.directories,
				  &resolved->environment);
	offer_variables(resolved, &resolved->layout.variables);
	trust_checkout(resolved);
	return 0;
}

void resolved_policy_close(struct resolved_policy *resolved)
{
	host_fd_close(&resolved->image);
	text_list_free(&resolved->environment);
	layout_free(&resolved->layout);
	state_close(&resolved->state);
	free(resolved->image_owners);
	free(resolved->image_id);
	free(resolved->image_digest);
	free(resolved->image_key_fingerprint);
}
