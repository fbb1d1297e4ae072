#include "launcher/setup/setup.h"

#include <string.h>
#include <unistd.h>

#include "base/scoped.h"
#include "launcher/setup/claim.h"
#include "policy/environment.h"
#include "policy/git_author.h"
#include "policy/git_ignore.h"
#include "policy/image.h"
#include "policy/remembered.h"
#include "policy/secret_names.h"
#include "policy/toolchains.h"
#include "state/home.h"

/* Each of `variables` is NAME=VALUE, and gives way to -e. */
static void offer_variables(struct setup *setup, const struct text_list *variables)
{
	for (size_t i = 0; i < variables->count; i++) {
		scoped_free char *name = text_copy(variables->items[i]);
		char *value = name;

		strsep(&value, "=");
		if (!environment_get(setup->environment.items, name))
			environment_set(&setup->environment, name, value);
	}
}

static int open_image(struct setup *setup, const struct policy *policy, struct image_stamp *image,
		      struct problem *problem)
{
	int err = image_open(&setup->state, policy, image, &setup->image, problem);

	if (err < 0)
		return err;
	setup->layout.system_root = image_root(&setup->state, image);
	setup->image_digest = text_copy(image->digest);
	setup->image_key_fingerprint = *image->fingerprint ? text_copy(image->fingerprint) : NULL;
	return 0;
}

int setup_recall(struct setup *setup, struct policy *policy, struct problem *problem)
{
	scoped_account account = {0};

	if (!policy->name)
		return 0;
	account_find(&account);

	const int err = state_open(&account, &setup->state, problem);

	return err < 0 ? err : remembered_recall(&setup->state, policy, problem);
}

int setup_survey(struct setup *setup, const struct policy *policy, struct problem *problem)
{
	scoped_account account = {0};
	scoped_stamp image = {0};

	account_find(&account);

	int err = setup->state.path ? 0 : state_open(&account, &setup->state, problem);

	if (err == 0 && policy->image)
		err = open_image(setup, policy, &image, problem);
	if (err == 0)
		err = layout_build(&setup->layout, policy, &account, setup->state.path, problem);
	if (err == 0 && toolchains_include(&policy->toolchains, "git"))
		err = git_author_show(&setup->layout, problem);
	if (err < 0)
		return err;
	environment_build(policy, environ, setup->layout.home, account.name, &setup->environment);
	if (policy->image)
		environment_adopt(policy, &image.variables, &setup->environment);
	offer_variables(setup, &setup->layout.variables);
	return 0;
}

static int open_home(struct setup *setup, const char *name, struct problem *problem)
{
	scoped_free char *source = home_path(&setup->state, name);
	int err = layout_add_home(&setup->layout, source, problem);

	return err < 0 ? err : home_open(&setup->state, name, &setup->home, problem);
}

static int save_rules(struct setup *setup, const struct policy *policy, struct problem *problem)
{
	int err = seals_save(&setup->layout.seals, setup->sandbox.directory);

	if (err == 0)
		err = remembered_save(policy, setup->sandbox.directory);
	if (err == 0)
		return 0;
	problem_set(problem, err,
		    "cannot note the rules in '%s': %s; set CORDON_STATE_DIR to a writable "
		    "directory with free space",
		    setup->sandbox.path, strerror(-err));
	if (sandbox_is_hollow(&setup->sandbox))
		sandbox_remove(&setup->sandbox);
	return err;
}

int setup_open(struct setup *setup, struct policy *policy, char *const *command,
	       struct problem *problem)
{
	int err = setup_recall(setup, policy, problem);

	if (err == 0)
		err = setup_survey(setup, policy, problem);
	setup->is_audited = policy->audit || policy->ci;
	if (err == 0 && policy->home)
		err = open_home(setup, policy->home, problem);
	if (err == 0)
		git_ignore_show(&setup->layout);
	if (err == 0)
		err = claim_sandbox(&setup->state, policy, &setup->layout, command, &setup->sandbox,
				    problem);
	return err < 0 ? err : save_rules(setup, policy, problem);
}

struct view setup_view(const struct setup *setup)
{
	return (struct view){
		.parts = setup->layout.parts,
		.count = setup->layout.count,
		.state = {setup->state.device, setup->state.inode},
		.image = setup->layout.system_root,
		.seals = setup->layout.seals,
		.secret_names = secret_name_patterns(),
		.shares_files = secret_rule_shares_files(),
	};
}

void setup_close(struct setup *setup)
{
	sandbox_close(&setup->sandbox);
	host_fd_close(&setup->home);
	host_fd_close(&setup->image);
	text_list_free(&setup->environment);
	layout_free(&setup->layout);
	state_close(&setup->state);
	free(setup->image_digest);
	free(setup->image_key_fingerprint);
}
