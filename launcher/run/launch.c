#include "launcher/run/launch.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/scoped.h"
#include "base/spawn.h"
#include "cli/helper.h"
#include "launcher/host/explain.h"
#include "launcher/run/cgroup.h"
#include "launcher/run/detach.h"
#include "launcher/run/digest_thread.h"
#include "launcher/run/supervisor_process.h"
#include "policy/environment.h"
#include "policy/exec_rules.h"
#include "policy/resolve/verdicts.h"
#include "protocol/job.h"

/* What works for the supervisor outside its walls. */
struct aides {
	struct exec_rules exec_rules;
	struct host_fd digests;
	struct host_fd unwinder;
	pid_t unwinder_pid;
	struct cgroup cgroup;
	struct verdicts *verdicts;
};

static void aides_dismiss(struct aides *aides)
{
	verdicts_stop(&aides->verdicts);
	exec_rules_free(&aides->exec_rules);
	host_fd_close(&aides->digests);
	host_fd_close(&aides->unwinder);
	if (aides->unwinder_pid > 0 && kill(aides->unwinder_pid, SIGKILL) == 0)
		TEMP_FAILURE_RETRY(waitpid(aides->unwinder_pid, NULL, 0));
	cgroup_close(&aides->cgroup);
}

static int start_hashing(const struct launch *launch, struct aides *aides)
{
	const struct policy *policy = launch->policy;
	struct problem *problem = &launch->outcome->problem;

	if (!launch->setup->is_audited && !policy->allow_exec.count && !policy->deny_exec.count)
		return 0;

	int err =
		exec_rules_build(&aides->exec_rules, policy,
				 environment_get(launch->setup->resolved.environment.items, "PATH"),
				 launch->setup->resolved.layout.system_root, problem);

	if (err == 0 && (err = digester_start(&aides->exec_rules, &aides->digests)) < 0)
		explain_setup(STEP_RESOURCES, -err, "", problem);
	return err;
}

static int start_unwinder(struct aides *aides, struct problem *problem)
{
	scoped_free char *program = helper_find("unwind", problem);
	scoped_fd theirs = HOST_FD_NONE;
	scoped_fd null = HOST_FD_NONE;
	char ready;
	int err = program ? host_fd_open("/dev/null", O_RDWR, &null) : -ENOENT;

	if (err == 0)
		err = seqpacket_pair(&aides->unwinder, &theirs);
	if (err == 0)
		err = spawn_afresh(program, "cordon-unwind", (struct host_fd[]){theirs, null, null},
				   3, &aides->unwinder_pid);
	host_fd_close(&theirs);
	if (err == 0 && read(aides->unwinder.raw, &ready, 1) == 1)
		return 0;
	return problem_set(problem, -ECHILD,
			   "cordon-unwind did not start; run it by hand, from cordon's libexec "
			   "directory, to see whether it lacks a library");
}

static int gather_aides(const struct launch *launch, struct aides *aides)
{
	struct problem *problem = &launch->outcome->problem;
	/* First, since cordon can move only while it is alone in its cgroup. */
	int err = cgroup_open(&aides->cgroup, &launch->policy->limits, problem);

	launch->outcome->in_cgroup = host_fd_valid(aides->cgroup.members);
	if (err == 0)
		err = start_hashing(launch, aides);
	return err == 0 && launch->policy->stacks ? start_unwinder(aides, problem) : err;
}

static struct sandbox_plan make_plan(const struct launch *launch, const struct aides *aides)
{
	static char *const no_command[] = {NULL};
	struct sandbox_plan plan =
		setup_plan(launch->setup, launch->policy,
			   launch->policy->detach ? no_command : launch->command);

	memcpy(plan.stdio, launch->streams->guest, sizeof(plan.stdio));
	plan.terminal = launch->streams->guest_terminal;
	plan.digests = aides->digests;
	plan.unwinder = aides->unwinder;
	plan.cgroup = aides->cgroup.members;
	if (launch->printer)
		plan.trace = launch->printer->plan;
	return plan;
}

static int start(struct launch *launch, struct aides *aides, struct network *network,
		 struct supervisor_link *link)
{
	struct problem *problem = &launch->outcome->problem;
	scoped_fd uplink = HOST_FD_NONE;
	scoped_fd verdicts = HOST_FD_NONE;
	scoped_fd questions = HOST_FD_NONE;
	scoped_free char *program = helper_find("supervisor", problem);
	int err = program ? gather_aides(launch, aides) : -ENOENT;

	if (err == 0)
		err = network_open(network, &launch->policy->network, launch->setup, &uplink,
				   problem);
	if (err != 0)
		return err;

	struct sandbox_plan plan = make_plan(launch, aides);

	err = seqpacket_pair(&questions, &verdicts);
	plan.uplink = uplink;
	plan.verdicts = verdicts;
	if (err == 0)
		err = supervisor_spawn(program, &plan, link);
	/* The thread starts while the supervisor is still loading, which hides its cost. */
	if (err == 0 && (err = verdicts_start(&launch->setup->resolved.layout, &questions,
					      &aides->verdicts)) < 0) {
		kill(link->pid, SIGKILL);
		waitpid(link->pid, NULL, 0);
	}
	if (err < 0)
		explain_setup(STEP_RESOURCES, -err, "", problem);
	return err;
}

/* A detached sandbox's command is a job like any other, so that its end is not the sandbox's. */
static int start_first_job(const struct launch *launch)
{
	scoped_fd description = HOST_FD_NONE;
	scoped_fd null = HOST_FD_NONE;
	int err = host_fd_open("/dev/null", O_RDWR, &null);

	if (err == 0)
		err = control_describe_job("", launch->command, NULL, &description);
	return err < 0 ? err
		       : supervisor_order(launch->control->supervisor,
					  (struct supervisor_order){ORDER_START_JOB, 0,
								    ++launch->control->last_job},
					  &(struct passed_fds){{description, null, null, null},
							       JOB_TERMINAL_FD});
}

static bool observe_start(void *self, const struct supervisor_event *event)
{
	struct launch *launch = self;
	int err = 0;

	if (!host_fd_valid(launch->starter))
		return true;
	if (event->kind == EVENT_NOT_STARTED && event->job == 1) {
		outcome_record(launch->outcome, event, (struct wire_reader){0});
		return false;
	}
	if (event->kind == EVENT_READY && launch->command[0])
		err = start_first_job(launch);
	else if (event->kind == EVENT_READY || event->kind == EVENT_STARTED)
		detach_complete(&launch->starter, launch->setup->sandbox.name);
	if (err < 0)
		explain_setup(STEP_RESOURCES, -err, "", &launch->outcome->problem);
	return err == 0;
}

/* Only a detached sandbox is of no use without its socket. */
static int listen_for_clients(const struct launch *launch)
{
	const int err = control_listen(launch->control, launch->setup->sandbox.directory);

	if (err == 0 || !launch->policy->detach)
		return 0;
	return problem_set(
		&launch->outcome->problem, err,
		"cannot make a socket in '%s': %s; set CORDON_STATE_DIR to a local file system",
		launch->setup->sandbox.path, strerror(-err));
}

void launch_sandbox(struct launch *launch)
{
	__attribute__((cleanup(aides_dismiss))) struct aides aides = {
		.digests = HOST_FD_NONE, .unwinder = HOST_FD_NONE, .cgroup = CGROUP_NONE};
	scoped_network network = NETWORK_NONE;
	struct supervisor_link link = {.channel = HOST_FD_NONE};
	struct control *control = launch->control;
	const bool is_detached = launch->policy->detach;

	launch->outcome->timeout = launch->policy->timeout;
	if (listen_for_clients(launch) == 0 && start(launch, &aides, &network, &link) == 0) {
		control->supervisor = link.channel;
		control->network = &network;
		control->outcome = launch->outcome;
		control->defuses = launch->policy->ci;
		attend(&(struct attendance){.channel = link.channel,
					    .streams = launch->streams,
					    .signals = launch->signals,
					    .outcome = launch->outcome,
					    .supervisor = link.pid,
					    .network = &network,
					    .control = control,
					    .printer = launch->printer,
					    .is_detached = is_detached,
					    .signals_stop = is_detached || launch->policy->ci,
					    .observe = is_detached ? observe_start : NULL,
					    .self = launch});
	}
	control_stop_listening(control, launch->setup->sandbox.directory);
	host_fd_close(&link.channel);
	if (cgroup_ran_out_of_memory(&aides.cgroup))
		outcome_hit_limit(launch->outcome, LIMIT_MEMORY, true);
}
