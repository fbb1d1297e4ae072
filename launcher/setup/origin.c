#include "launcher/setup/origin.h"

#include "policy/resolve/remembered.h"
#include "state/catalog.h"
#include "state/naming.h"

static bool continues_job(const struct state *state, const struct policy *policy)
{
	scoped_sandbox own = SANDBOX_NONE;

	return policy->ci && policy->name && catalog_peek(state, policy->name, &own) == 0 &&
	       own.info.origin && text_equal(own.info.origin, policy->from);
}

int origin_adopt(struct policy *policy, struct problem *problem)
{
	scoped_state state = STATE_NONE;
	scoped_sandbox sandbox = SANDBOX_NONE;
	int err = catalog_open_state(&state, problem);

	if (err == 0 && continues_job(&state, policy))
		text_replace(&policy->from, NULL);
	if (err == 0)
		err = catalog_open(&state, policy->from ?: policy->name, CATALOG_LOOK, &sandbox,
				   problem);
	if (err == 0)
		remembered_adopt_target(&sandbox.info, policy);
	return err;
}

int origin_fork(struct resolved_policy *resolved, struct policy *policy, struct draft *out,
		struct problem *problem)
{
	scoped_account account = {0};
	scoped_sandbox origin = SANDBOX_NONE;

	account_find(&account);

	int err = state_open(&account, &resolved->state, problem);

	if (err == 0 && policy->name)
		err = naming_check_free(&resolved->state, policy->name, problem);
	if (err == 0)
		err = draft_open_origin(&resolved->state, policy->from, &origin, problem);
	if (err == 0)
		err = draft_fork(&resolved->state, &origin,
				 policy->remove ? BRANCH_UNSYNCED : BRANCH_DURABLE, out, problem);
	return err < 0 ? err : remembered_recall_in(out->sandbox.directory, policy, problem);
}
