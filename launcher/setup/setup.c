#include "launcher/setup/setup.h"

#include <string.h>

#include "base/scoped.h"
#include "launcher/setup/claim.h"
#include "launcher/setup/origin.h"
#include "layer/prepare.h"
#include "policy/git/ignore.h"
#include "policy/resolve/agent_files.h"
#include "policy/resolve/remembered.h"
#include "state/catalog.h"
#include "state/denied.h"
#include "state/dotenv_note.h"
#include "state/frozen_store.h"
#include "state/home.h"
#include "state/image_note.h"
#include "state/reserve.h"
#include "state/retarget.h"
#include "syscalls/profile/text.h"

static int open_home(struct setup *setup, const struct policy *policy, struct problem *problem)
{
	scoped_free char *source = home_path(&setup->resolved.state, policy->home);
	int err = layout_add_home(&setup->resolved.layout, source, problem);

	if (err == 0)
		err = home_open(&setup->resolved.state, policy->home, &setup->home, problem);
	return err < 0 ? err : agent_seed_home(policy, source, problem);
}

static int save_rules(struct setup *setup, const struct policy *policy, struct problem *problem)
{
	int err = deny_rules_save(&setup->resolved.layout.deny_rules, setup->sandbox.directory);

	if (err == 0)
		err = remembered_save(policy, setup->sandbox.directory);
	if (err == 0 && (policy->image || policy->forget))
		err = image_note_save(setup->sandbox.directory,
				      &(struct image_note){.id = setup->resolved.image_id});
	if (err == 0 && setup->resolved.layout.dotenv.mode != DOTENV_DENY)
		err = dotenv_note_save(setup->sandbox.directory);
	if (err == 0)
		return 0;
	problem_set(problem, err,
		    "cannot note the rules in '%s': %s; set CORDON_STATE_DIR to a writable "
		    "directory with free space",
		    setup->sandbox.path, strerror(-err));
	if (policy->from || sandbox_is_unused(&setup->sandbox))
		sandbox_remove(&setup->sandbox);
	return err;
}

/* Comes before the sandbox's rules are recalled, since they move too. */
static int follow_target(const struct policy *policy, struct problem *problem)
{
	scoped_state state = STATE_NONE;
	scoped_sandbox sandbox = SANDBOX_NONE;
	scoped_free char *here = realpath(policy->target ? policy->target : ".", NULL);
	struct problem later = {0}; /* claiming the sandbox meets the same */

	if (policy->no_target || catalog_open_state(&state, &later) < 0 || state.is_read_only ||
	    sandbox_open(&state, false, policy->name, &sandbox) < 0 ||
	    info_read(sandbox.directory, &sandbox.info) < 0)
		return 0;

	scoped_free char *moved = retarget_find_moved(&sandbox.info, here);

	return moved && sandbox_lock(&sandbox, true) == 0
		       ? retarget_follow(&state, &sandbox, here, problem)
		       : 0;
}

/* The sandbox and the audit log are to remember the calls, and not a file that may change. */
static int read_profile(struct setup *setup, struct policy *policy, struct problem *problem)
{
	const int err = profile_read(policy->syscalls, &setup->profile, problem);

	if (err < 0 || !policy->syscalls)
		return err;
	if (narrowing_names_file(policy->syscalls))
		setup->profile_file = move_pointer(&policy->syscalls);
	text_replace(&policy->syscalls, profile_format(&setup->profile));
	return 0;
}

static int check_image(const struct setup *setup, const struct policy *policy,
		       const struct draft *draft, struct problem *problem)
{
	scoped_sandbox named = SANDBOX_NONE;

	if (policy->forget ||
	    (!policy->from && (!policy->name || sandbox_open(&setup->resolved.state, false,
							     policy->name, &named) < 0)))
		return 0;
	return image_note_check(policy->from ? draft->sandbox.directory : named.directory,
				policy->from ?: policy->name, policy->image,
				setup->resolved.image_id, problem);
}

static int open_frozen(struct setup *setup)
{
	const struct host_fd sandbox = setup->sandbox.directory;
	const int err = frozen_hold(sandbox, &setup->frozen);

	return err < 0 ? err : layer_list_frames(sandbox, &setup->frozen_frames);
}

int setup_open(struct setup *setup, struct policy *policy, char *const *command,
	       struct problem *problem)
{
	scoped_draft draft = DRAFT_NONE;
	int err = policy->name && !policy->from ? follow_target(policy, problem) : 0;

	if (err == 0)
		err = policy->from ? origin_fork(&setup->resolved, policy, &draft, problem)
				   : policy_recall(&setup->resolved, policy, problem);
	if (err == 0)
		err = read_profile(setup, policy, problem);
	if (err == 0)
		err = policy_resolve(&setup->resolved, policy, problem);
	if (err == 0)
		err = check_image(setup, policy, &draft, problem);
	setup->is_audited = policy->audit || policy->ci;
	setup->has_decoys = policy->decoys;
	setup->is_detached = policy->detach;
	if (err == 0 && policy_keeps_journal(policy))
		reserve_maintain(&setup->resolved.state);
	if (err == 0 && policy->home)
		err = open_home(setup, policy, problem);
	if (err == 0)
		git_ignore_show(&setup->resolved.layout);
	if (err == 0)
		err = claim_sandbox(&setup->resolved.state, policy, &setup->resolved.layout,
				    command, &draft, &setup->sandbox, problem);
	if (err == 0 && policy_keeps_journal(policy) && (err = open_frozen(setup)) < 0)
		return catalog_explain(&setup->sandbox, err, problem);
	return err < 0 ? err : save_rules(setup, policy, problem);
}

void setup_close(struct setup *setup)
{
	sandbox_close(&setup->sandbox);
	frozen_release(&setup->frozen);
	free(setup->frozen_frames);
	host_fd_close(&setup->home);
	free(setup->profile_file);
	resolved_policy_close(&setup->resolved);
}
