#include "launcher/run/launch.h"

#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/scoped.h"
#include "base/variables.h"
#include "cli/helper.h"
#include "cli/say.h"
#include "launcher/evidence/supervisor_events.h"
#include "launcher/host/explain.h"
#include "launcher/network/network.h"
#include "launcher/run/cgroup.h"
#include "launcher/run/detach.h"
#include "launcher/run/event_loop.h"
#include "launcher/run/kept_programs.h"
#include "launcher/run/services.h"
#include "launcher/run/session.h"
#include "launcher/run/shown_paths.h"
#include "launcher/run/supervisor_process.h"
#include "launcher/run/terminal_thread.h"
#include "launcher/setup/plan.h"
#include "state/output_log.h"
#include "trace/printer.h"

static struct sandbox_plan make_plan(const struct launch *launch, const struct services *services)
{
	static char *const no_command[] = {NULL};
	struct sandbox_plan plan =
		setup_plan(launch->setup, launch->policy,
			   launch->policy->detach ? no_command : launch->command);

	memcpy(plan.stdio, launch->streams->guest, sizeof(plan.stdio));
	plan.terminal = launch->streams->guest_terminal;
	plan.deadline = launch->outcome->deadline;
	services_add_to_plan(services, &plan);
	if (launch->printer) {
		plan.trace = launch->printer->plan;
		launch->printer->narrowing = plan.narrowing;
	}
	return plan;
}

/* The operator did not write a preset's HTTP rules, and may not know that they prevail. */
static void tell_caveats(const struct policy *policy, const struct network *network)
{
	for (size_t i = 0; policy->agent && i < policy->network.allow.count; i++) {
		scoped_free char *caveat = network_caveat(network, policy->network.allow.items[i]);

		if (caveat)
			say("%s", caveat);
	}
}

static int stream_pair(struct host_fd *one, struct host_fd *other)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return last_error();
	one->raw = ends[0];
	other->raw = ends[1];
	return 0;
}

static int start(struct launch *launch, struct services *services, struct network *network,
		 struct supervisor_link *link)
{
	struct problem *problem = &launch->outcome->problem;
	scoped_fd uplink = HOST_FD_NONE;
	scoped_fd verdicts = HOST_FD_NONE;
	scoped_fd questions = HOST_FD_NONE;
	scoped_fd terminals = HOST_FD_NONE;
	scoped_fd terminal_questions = HOST_FD_NONE;
	scoped_fd emulator = HOST_FD_NONE;
	scoped_fd emulator_questions = HOST_FD_NONE;
	scoped_free char *program = helper_find("supervisor", problem);
	int err = program ? services_start(services, launch->policy, launch->setup, problem)
			  : -ENOENT;

	launch->outcome->in_cgroup = host_fd_valid(services_cgroup(services)->members);
	if (err == 0)
		err = network_open(network, &launch->policy->network, launch->setup, &uplink,
				   problem);
	if (err != 0)
		return err;
	tell_caveats(launch->policy, network);
	outcome_start_clock(launch->outcome, launch->policy->timeout);

	struct sandbox_plan plan = make_plan(launch, services);
	enum setup_step step = STEP_RESOURCES;

	err = seqpacket_pair(&questions, &verdicts);
	if (err == 0)
		err = stream_pair(&emulator_questions, &emulator);
	if (err == 0)
		err = seqpacket_pair(&terminal_questions, &terminals);
	if (err == 0 && host_fd_valid(plan.terminal))
		err = terminal_thread_add(plan.terminal);
	plan.terminals = terminals;
	plan.emulator = emulator;
	plan.uplink = uplink;
	plan.verdicts = verdicts;
	if (err == 0)
		err = supervisor_spawn(program, &plan, link, &step);
	/* The threads start while the supervisor is still loading, which hides their cost. */
	if (err == 0 &&
	    (err = services_start_threads(services, &launch->setup->resolved.layout, &questions,
					  &emulator_questions, &terminal_questions)) < 0) {
		kill(link->pid, SIGKILL);
		waitpid(link->pid, NULL, 0);
	}
	if (err < 0)
		explain_setup(step, -err, "", problem);
	return err;
}

static bool observe_start(void *self, const struct supervisor_event *event)
{
	struct launch *launch = self;
	int err = 0;

	if (launch->session && event->kind == EVENT_READY) {
		output_log_remove(launch->setup->sandbox.directory);
		session_tell_start(launch->session, launch->setup->sandbox.name,
				   launch->outcome->target);
	}
	if (!host_fd_valid(launch->starter))
		return true;
	if (event->kind == EVENT_NOT_STARTED && event->job == 1) {
		supervisor_events_record(launch->outcome, event, (struct wire_reader){0});
		return false;
	}
	if (event->kind == EVENT_READY)
		output_log_remove(launch->setup->sandbox.directory);
	if (event->kind == EVENT_READY && launch->command[0])
		err = control_server_start_detached(launch->control, launch->command);
	else if (event->kind == EVENT_READY || event->kind == EVENT_STARTED)
		detach_complete(&launch->starter, launch->setup->sandbox.name);
	if (err < 0)
		explain_setup(STEP_RESOURCES, -err, "", &launch->outcome->problem);
	return err == 0;
}

/* Only a detached sandbox is of no use without its socket. */
static int listen_for_clients(const struct launch *launch)
{
	const int err = control_server_listen(launch->control, launch->setup->sandbox.directory);

	if (err == 0 || !launch->policy->detach)
		return 0;
	return problem_set(
		&launch->outcome->problem, err,
		"cannot make a socket in '%s': %s; set CORDON_STATE_DIR to a local file system",
		launch->setup->sandbox.path, strerror(-err));
}

static bool keeps_nothing(const struct policy *policy)
{
	return policy->remove && !policy->home && policy->exports.count == 0;
}

void launch_sandbox(struct launch *launch)
{
	scoped_services services = services_new();
	scoped_network network =
		network_new(launch->printer ? &launch->printer->context.names : NULL);
	scoped_shown_paths shown = shown_paths_new(launch->policy, launch->setup, services);
	struct supervisor_link link = {.channel = HOST_FD_NONE};
	struct control_server *control = launch->control;
	const bool is_detached = launch->policy->detach;

	launch->outcome->timeout = launch->policy->timeout;
	if (listen_for_clients(launch) == 0 && start(launch, services, network, &link) == 0) {
		control_server_set_target(
			control, (struct control_target){
					 .supervisor = link.channel,
					 .sandbox = &launch->setup->sandbox,
					 .host_moves = &launch->host_moves,
					 .network = network,
					 .shown = shown,
					 .services = services,
					 .outcome = launch->outcome,
					 .home = environment_get(
						 launch->setup->resolved.environment.items, "HOME"),
					 .is_for_ci = launch->policy->ci,
					 .allows_clipboard = launch->policy->allow_clipboard});
		event_loop_run(&(struct event_loop_config){
			.channel = link.channel,
			.streams = launch->streams,
			.signals = launch->signals,
			.outcome = launch->outcome,
			.supervisor = link.pid,
			.network = network,
			.control = control,
			.printer = launch->printer,
			.is_detached = is_detached,
			.signals_stop = is_detached || launch->policy->ci,
			.tether = launch->session ? &launch->session->tether : NULL,
			.keeps_nothing = keeps_nothing(launch->policy),
			.observe = is_detached ? observe_start : NULL,
			.self = launch});
	}
	kept_programs_tell_loss(&launch->outcome->audit);
	if (cgroup_ran_out_of_memory(services_cgroup(services)) &&
	    !launch->outcome->limits.kills_largest)
		outcome_hit_limit(launch->outcome, LIMIT_MEMORY, true);
	else if (cgroup_ran_out_of_memory(services_cgroup(services)) &&
		 launch->outcome->killed_for_memory == 0)
		outcome_note_killed(launch->outcome, NULL);
	control_server_stop_listening(control, launch->setup->sandbox.directory);
	host_fd_close(&link.channel);
}
