#include "launcher/setup/plan.h"

#include <sys/stat.h>

#include "policy/places.h"
#include "policy/withhold/rule.h"
#include "policy/withhold/secret_names.h"

static mode_t current_umask(void)
{
	mode_t mask = umask(077);

	umask(mask);
	return mask;
}

static struct view setup_view(const struct setup *setup)
{
	struct view view = {
		.parts = setup->resolved.layout.parts,
		.count = setup->resolved.layout.count,
		.state = {setup->resolved.state.device, setup->resolved.state.inode},
		.image = setup->resolved.layout.system_root,
		.image_owners = setup->resolved.image_owners,
		.image_owner_count = setup->resolved.image_owner_count,
		.deny_rules = setup->resolved.layout.deny_rules,
		.metacopies_small_files = getenv("CORDON_TEST_METACOPIES") != NULL,
	};

	candidates_init(&view.candidates, secret_name_patterns(), withhold_rule_shares_files());
	if (setup->is_audited)
		places_fill_filter(&view.noted_names);
	return view;
}

/* The calls that every profile has are the most frequent, and `learn` need not hear of them. */
static struct trace_plan trace_of_optional_calls(void)
{
	const struct syscall_profile needed = profile_named(PROFILE_MINIMAL);
	struct trace_plan trace = {.is_on = true, .is_selective = true};

	for (int number = 0; number < SYSCALL_LIMIT; number++)
		trace.selected[number] =
			syscall_reaches_kernel(&syscall_table[number]) && !needed.has[number];
	return trace;
}

bool setup_measures(const struct setup *setup, const struct policy *policy)
{
	return policy->report || setup->is_audited || policy->limits.memory ||
	       policy->limits.cpu_time;
}

struct sandbox_plan setup_plan(const struct setup *setup, const struct policy *policy,
			       char *const *argv)
{
	return (struct sandbox_plan){
		.view = setup_view(setup),
		.directory = setup->resolved.layout.directory,
		.argv = argv,
		.envp = setup->resolved.environment.items,
		.umask = current_umask(),
		.keep = policy_keeps_journal(policy),
		.root = policy->root,
		.no_stub = policy->no_cache || policy->hears_every_call ||
			   !profile_suits_stub(&setup->profile),
		.no_cache = policy->no_cache,
		.narrowing = profile_narrowing(&setup->profile),
		.trace = policy->learns_calls ? trace_of_optional_calls() : (struct trace_plan){0},
		.scratch = setup->sandbox.directory,
		.frozen = setup->frozen,
		.frozen_frames = setup->frozen_frames,
		.stdio = {HOST_FD_NONE, HOST_FD_NONE, HOST_FD_NONE},
		.terminal = HOST_FD_NONE,
		.limits = limits_with_defaults(policy->limits),
		.measures = setup_measures(setup, policy),
		.audits = setup->is_audited,
		.learns = policy->network.learns,
		.digests = HOST_FD_NONE,
		.unwinder = HOST_FD_NONE,
		.crashes = HOST_FD_NONE,
		.cgroup = HOST_FD_NONE,
		.meter = HOST_FD_NONE,
		.buffers = HOST_FD_NONE,
	};
}
