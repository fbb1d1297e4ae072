#include "launcher/run/services.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/scoped.h"
#include "base/spawn.h"
#include "base/variables.h"
#include "cli/helper.h"
#include "launcher/evidence/core_files.h"
#include "launcher/host/explain.h"
#include "launcher/run/cgroup.h"
#include "launcher/run/digest_thread.h"
#include "launcher/run/emulator_process.h"
#include "launcher/run/kept_programs.h"
#include "launcher/run/meter_process.h"
#include "launcher/run/terminal_thread.h"
#include "launcher/run/verdict_thread.h"
#include "launcher/setup/plan.h"
#include "policy/exec_rules.h"

struct services {
	struct cgroup cgroup;
	struct exec_rules exec_rules;
	struct host_fd digests;
	struct host_fd unwinder;
	pid_t unwinder_pid;
	struct host_fd crashes;
	struct meter_process meter;
	struct verdict_thread *verdicts;
	struct emulator_process *emulator;
};

struct services *services_new(void)
{
	struct services *services = must_have(malloc(sizeof(*services)));

	*services = (struct services){.cgroup = CGROUP_NONE,
				      .digests = HOST_FD_NONE,
				      .unwinder = HOST_FD_NONE,
				      .crashes = HOST_FD_NONE,
				      .meter = METER_PROCESS_NONE};
	return services;
}

static int start_hashing(struct services *services, const struct policy *policy,
			 const struct setup *setup, struct problem *problem)
{
	if (!setup->is_audited && !policy->allow_exec.count && !policy->deny_exec.count &&
	    !policy->keep_programs)
		return 0;

	int err = exec_rules_build(&services->exec_rules, policy,
				   environment_get(setup->resolved.environment.items, "PATH"),
				   setup->resolved.layout.system_root, problem);

	if (err == 0 && policy->keep_programs)
		err = kept_programs_open(policy->keep_programs, problem);
	if (err == 0 && (err = digest_thread_start(&services->exec_rules, &services->digests)) < 0)
		explain_setup(STEP_RESOURCES, -err, "", problem);
	return err;
}

static int start_unwinder(struct services *services, struct problem *problem)
{
	scoped_free char *program = helper_find("unwind", problem);
	scoped_fd theirs = HOST_FD_NONE;
	scoped_fd null = HOST_FD_NONE;
	char ready;
	int err = program ? host_fd_open("/dev/null", O_RDWR, &null) : -ENOENT;

	if (err == 0)
		err = seqpacket_pair(&services->unwinder, &theirs);
	if (err == 0)
		err = spawn_afresh(program, "cordon-unwind", (struct host_fd[]){theirs, null, null},
				   3, &services->unwinder_pid);
	host_fd_close(&theirs);
	if (err == 0 && read(services->unwinder.raw, &ready, 1) == 1)
		return 0;
	return problem_set(problem, -ECHILD,
			   "cordon-unwind did not start; run it by hand, from cordon's libexec "
			   "directory, to see whether it lacks a library");
}

int services_start(struct services *services, const struct policy *policy,
		   const struct setup *setup, struct problem *problem)
{
	/* First, since cordon can move only while it is alone in its cgroup. */
	int err = cgroup_open(&services->cgroup, &policy->limits, policy->detach, problem);

	if (err == 0 && setup_measures(setup, policy))
		err = meter_process_start(&services->meter, policy->limits.memory > 0, problem);
	if (err == 0)
		err = start_hashing(services, policy, setup, problem);
	if (err == 0 && policy->core_directory)
		err = core_files_start(policy->core_directory, setup->resolved.state.path,
				       &services->crashes, problem);
	return err == 0 && policy->stacks ? start_unwinder(services, problem) : err;
}

void services_add_to_plan(const struct services *services, struct sandbox_plan *plan)
{
	plan->digests = services->digests;
	plan->unwinder = services->unwinder;
	plan->crashes = services->crashes;
	plan->cgroup = services->cgroup.members;
	plan->meter = services->meter.channel;
	plan->buffers = services->meter.registry;
}

int services_start_threads(struct services *services, const struct layout *layout,
			   struct host_fd *verdicts, struct host_fd *emulator,
			   struct host_fd *terminals)
{
	int err = verdict_thread_start(layout, verdicts, &services->verdicts);

	if (err == 0)
		err = terminal_thread_start(terminals);
	return err < 0 ? err : emulator_process_await(emulator, &services->emulator);
}

void services_hold_layout(struct services *services)
{
	verdict_thread_hold(services->verdicts);
}

void services_release_layout(struct services *services)
{
	services_expire_links(services);
	verdict_thread_release(services->verdicts);
}

void services_expire_links(struct services *services)
{
	verdict_thread_expire_links(services->verdicts);
}

const struct cgroup *services_cgroup(const struct services *services)
{
	return &services->cgroup;
}

void services_free(struct services **owner)
{
	scoped_free struct services *services = move_pointer(owner);

	verdict_thread_stop(&services->verdicts);
	emulator_process_stop(&services->emulator);
	exec_rules_free(&services->exec_rules);
	host_fd_close(&services->digests);
	host_fd_close(&services->unwinder);
	host_fd_close(&services->crashes);
	core_files_stop();
	if (services->unwinder_pid > 0 && kill(services->unwinder_pid, SIGKILL) == 0)
		TEMP_FAILURE_RETRY(waitpid(services->unwinder_pid, NULL, 0));
	meter_process_stop(&services->meter);
	cgroup_close(&services->cgroup);
}
