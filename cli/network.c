#include "cli/network.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/scoped.h"
#include "base/spawn.h"
#include "cli/await.h"
#include "cli/helper.h"
#include "cli/published.h"
#include "cli/say.h"
#include "policy/route.h"

enum {
	START_MS = 30000, /* only a broken one takes this long */
	FLUSH_MS = 10000,
	HURRIED_FLUSH_MS = 500,
	MOST_HINTS = 3,
};

#define END_TEXT(field) ((field)[sizeof(field) - 1] = '\0')

static const char *first_variable(const char *name, const char *other_name)
{
	const char *value = getenv(name);

	if (!value || !*value)
		value = getenv(other_name);
	return value ? value : "";
}

static void fill_plan(struct egress_plan *plan, const struct net_settings *settings)
{
	plan->settings = *settings;
	plan->settings.sockets = (struct text_list){0};
	for (size_t i = 0; i < settings->sockets.count; i++) {
		scoped_route route = {0};

		if (route_find(settings->sockets.items[i], &route) == 0)
			text_list_add(&plan->settings.sockets, move_pointer(&route.end));
	}
	plan->proxy = settings->allow.count > 0 ? first_variable("https_proxy", "HTTPS_PROXY") : "";
	plan->no_proxy = first_variable("no_proxy", "NO_PROXY");
}

static int make_channel(struct host_fd *ours, struct host_fd *theirs)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return last_error();
	ours->raw = ends[0];
	theirs->raw = ends[1];
	return 0;
}

static int spawn(struct network *network, const char *program)
{
	scoped_writer encoded = {0};
	scoped_fd null = HOST_FD_NONE;
	scoped_fd plan = HOST_FD_NONE;
	scoped_fd ours = HOST_FD_NONE;
	scoped_fd theirs = HOST_FD_NONE;

	egress_plan_encode(&network->plan, &encoded);

	int err = encoded.failed ? -ENOMEM : host_fd_open("/dev/null", O_RDWR, &null);

	if (err == 0)
		err = host_fd_sealed("cordon-egress-plan", 0, encoded.data, encoded.size, &plan);
	if (err == 0)
		err = make_channel(&ours, &theirs);
	if (err < 0)
		return err;

	const size_t listeners = network->plan.listener_count;
	struct host_fd descriptors[EGRESS_FIRST_LISTENER_FD + EGRESS_MOST_LISTENERS] = {
		null,
		null,
		null,
		[EGRESS_PLAN_FD] = plan,
		[EGRESS_EVENTS_FD] = theirs,
		[EGRESS_UPLINK_FD] = network->uplink,
	};

	memcpy(descriptors + EGRESS_FIRST_LISTENER_FD, network->listeners,
	       listeners * sizeof(struct host_fd));
	err = spawn_afresh(program, "cordon-egress", descriptors,
			   EGRESS_FIRST_LISTENER_FD + (int)listeners, &network->pid);
	if (err == 0)
		network->events = host_fd_move(&ours);
	return err;
}

static void drop_passed(struct network *network)
{
	host_fd_close(&network->uplink);
	while (network->plan.listener_count > 0)
		host_fd_close(&network->listeners[--network->plan.listener_count]);
}

/* After a failure the uplink is closed, so the supervisor refuses everything by itself. */
static int start(struct network *network, struct problem *problem)
{
	scoped_free char *program = helper_find("egress", problem);
	const int err = program ? spawn(network, program) : -ENOENT;

	drop_passed(network);
	if (err < 0 && program)
		problem_set(problem, err, "cannot execute '%s': %s; build or install cordon again",
			    program, strerror(-err));
	return err;
}

static bool next_event(struct network *network, struct egress_event *event)
{
	if (TEMP_FAILURE_RETRY(recv(network->events.raw, event, sizeof(*event), 0)) !=
	    sizeof(*event)) {
		host_fd_close(&network->events);
		return false;
	}
	END_TEXT(event->program);
	END_TEXT(event->object);
	END_TEXT(event->reason);
	END_TEXT(event->remedy);
	return true;
}

static int await_start(struct network *network, struct problem *problem)
{
	struct egress_event event;

	if (!await_ready(network->events, POLLIN, clock_now() + START_MS) ||
	    !next_event(network, &event))
		return problem_set(problem, -ECHILD,
				   "cordon-egress did not start; run it by hand, from cordon's "
				   "libexec directory, to see whether it lacks a library");
	return event.kind == EGRESS_READY ? 0 : problem_set(problem, -EINVAL, "%s", event.reason);
}

int network_open(struct network *network, const struct net_settings *settings, struct setup *setup,
		 struct host_fd *uplink, struct problem *problem)
{
	scoped_net_rules rules = {0};
	int err = make_channel(&network->uplink, uplink);

	(void)setup;
	if (err < 0)
		return problem_set(problem, err, "cannot make a socket: %s; raise `ulimit -n`",
				   strerror(-err));
	fill_plan(&network->plan, settings);
	if (!settings->allow.count && !settings->sockets.count && !settings->publish.count)
		return 0;
	err = net_rules_parse(&rules, settings, problem);
	if (err == 0)
		err = published_bind(&rules, &network->plan, network->listeners, problem);
	if (err == 0)
		err = start(network, problem);
	return err < 0 ? err : await_start(network, problem);
}

uint64_t network_watch(const struct network *network, struct pollfd watches[NETWORK_WATCHES])
{
	watches[0] = (struct pollfd){.fd = host_fd_valid(network->events) ? network->events.raw
									  : network->uplink.raw,
				     .events = POLLIN};
	return NEVER;
}

static void record(struct network *network, const struct egress_event *event,
		   struct outcome *outcome)
{
	static const enum denied_action actions[] = {
		[EGRESS_DENIED_RESOLVE] = DENIED_RESOLVE,
		[EGRESS_DENIED_CONNECT] = DENIED_CONNECT,
		[EGRESS_DENIED_SEND] = DENIED_SEND,
	};

	switch (event->kind) {
	case EGRESS_READY:
		break;
	case EGRESS_FAILED:
		say("%s", event->reason);
		host_fd_close(&network->events);
		break;
	case EGRESS_NOTICE:
		say("%s", event->reason);
		break;
	case EGRESS_UNHEARD:
		if (network->plan.settings.learns)
			outcome_deny(outcome, DENIED_CONNECT, event->program, event->object, "",
				     event->remedy);
		else if (outcome->hints.count < MOST_HINTS)
			text_list_add(&outcome->hints,
				      text_format("%s found nobody listening at %s in the sandbox; "
						  "if it meant the host's, allow that with %s",
						  event->program, event->object, event->remedy));
		break;
	case EGRESS_DENIED_RESOLVE:
	case EGRESS_DENIED_CONNECT:
	case EGRESS_DENIED_SEND:
		outcome_deny(outcome, actions[event->kind], event->program, event->object,
			     event->reason, event->remedy);
		break;
	}
}

static void start_if_asked(struct network *network)
{
	struct problem problem = {0};
	char byte;

	if (recv(network->uplink.raw, &byte, sizeof(byte), MSG_PEEK | MSG_DONTWAIT) <= 0)
		host_fd_close(&network->uplink);
	else if (start(network, &problem) < 0)
		say("%s", problem.text);
}

/* Returns its wait status. If it has closed its channel it is gone already, or of no more use. */
static int reap(struct network *network)
{
	int status = 0;

	host_fd_close(&network->events);
	if (network->pid > 0 && waitpid(network->pid, &status, WNOHANG) == 0) {
		kill(network->pid, SIGKILL);
		TEMP_FAILURE_RETRY(waitpid(network->pid, &status, 0));
	}
	network->pid = 0;
	return status;
}

static void hear(struct network *network, struct outcome *outcome)
{
	struct egress_event event;

	if (host_fd_valid(network->uplink))
		start_if_asked(network);
	else if (next_event(network, &event))
		record(network, &event, outcome);
	else if (reap(network) != 0)
		say("cordon-egress has ended, so nothing can leave the sandbox any more; unless "
		    "somebody killed it or memory ran out, this is a bug in cordon");
}

void network_advance(struct network *network, const struct pollfd watches[NETWORK_WATCHES],
		     struct terminal *terminal, struct outcome *outcome)
{
	if (!watches[0].revents)
		return;
	terminal_catch_up(terminal);
	hear(network, outcome);
}

int network_allow(struct network *network, const char *rule, struct problem *problem)
{
	(void)network;
	return problem_set(problem, -ENOSYS, "cannot allow '%s' in a running sandbox", rule);
}

void network_finish(struct network *network, struct outcome *outcome)
{
	const uint64_t deadline =
		clock_now() + (outcome->cause == CAUSE_EXITED ? FLUSH_MS : HURRIED_FLUSH_MS);

	if (host_fd_valid(network->uplink))
		start_if_asked(network);
	while (host_fd_valid(network->events) && clock_now() < deadline &&
	       await_ready(network->events, POLLIN, deadline))
		hear(network, outcome);
	if (host_fd_valid(network->events) && outcome->cause == CAUSE_EXITED)
		say("a server had not read all that the command sent it, and the rest was dropped; "
		    "make the command wait for the server's answer");
	reap(network);
}

void network_close(struct network *network)
{
	reap(network);
	drop_passed(network);
	text_list_free(&network->plan.settings.sockets);
}
