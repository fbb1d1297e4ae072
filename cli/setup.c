#include "cli/setup.h"

#include <unistd.h>

#include "base/scoped.h"
#include "cli/claim.h"
#include "cli/home.h"
#include "policy/environment.h"

int setup_open(struct setup *setup, const struct policy *policy, char *const *command,
	       struct problem *problem)
{
	scoped_account account = {0};

	account_find(&account);
	setup->is_audited = policy->audit || policy->ci;

	int err = state_open(&account, &setup->state, problem);

	if (err < 0)
		return err;
	err = layout_build(&setup->layout, policy, &account, setup->state.path, problem);
	if (err < 0)
		return err;
	if (policy->home) {
		scoped_free char *source = home_path(&setup->state, policy->home);

		err = layout_add_home(&setup->layout, source, problem);
		if (err == 0)
			err = home_open(&setup->state, policy->home, &setup->home, problem);
		if (err < 0)
			return err;
	}
	environment_build(policy, environ, setup->layout.home, account.name, &setup->environment);
	return claim_sandbox(&setup->state, policy, &setup->layout, command, &setup->sandbox,
			     problem);
}

struct view setup_view(const struct setup *setup)
{
	return (struct view){
		.parts = setup->layout.parts,
		.count = setup->layout.count,
		.state = {setup->state.device, setup->state.inode},
	};
}

void setup_close(struct setup *setup)
{
	sandbox_close(&setup->sandbox);
	host_fd_close(&setup->home);
	text_list_free(&setup->environment);
	layout_free(&setup->layout);
	state_close(&setup->state);
	free(setup->image_digest);
	free(setup->image_key_fingerprint);
}
