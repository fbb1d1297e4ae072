/* cordon-egress, which the launcher starts with the descriptors of plan.h and nothing else. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "netstack-shim/egress/broker/broker.h"
#include "netstack-shim/egress/commands.h"
#include "netstack-shim/egress/core/channel.h"
#include "netstack-shim/egress/core/proxy_settings.h"
#include "netstack-shim/egress/core/report.h"
#include "netstack-shim/egress/core/wipe.h"
#include "netstack-shim/egress/dns/name_server.h"
#include "netstack-shim/egress/dns/name_table.h"
#include "netstack-shim/egress/outbound.h"
#include "netstack-shim/egress/relay/host_socket.h"
#include "netstack-shim/egress/relay/publish.h"
#include "netstack-shim/egress/relay/relay.h"
#include "netstack-shim/egress/walls.h"

enum {
	/* For the channels, the pipes and the name servers. */
	SPARE_DESCRIPTORS = 64
};

static int prepare_process(struct egress *egress)
{
	struct rlimit limit;

	/* splice(2) has no MSG_NOSIGNAL. */
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || signal(SIGPIPE, SIG_IGN) == SIG_ERR ||
	    chdir("/") < 0 || getrlimit(RLIMIT_NOFILE, &limit) < 0)
		return last_error();
	limit.rlim_cur = limit.rlim_max;
	if (setrlimit(RLIMIT_NOFILE, &limit) < 0)
		return last_error();

	const int err = egress_plan_receive(&egress->plan);
	const rlim_t reserved = SPARE_DESCRIPTORS + egress->plan.listener_count;

	if (err < 0)
		return err;
	if (limit.rlim_cur < reserved + 2)
		return -EMFILE;
	egress->most_connections = MIN((limit.rlim_cur - reserved) / 2, MOST_CONNECTIONS);
	egress->loop = event_base_new();
	return egress->loop ? 0 : last_error();
}

static void dispatch(struct egress *egress, const struct uplink_message *request,
		     struct host_fd *guest)
{
	if (request->kind == UPLINK_CONNECT)
		outbound_connect(egress, request, guest);
	else if (request->kind == UPLINK_CONNECT_SOCKET)
		host_socket_connect(egress, request, guest);
	else if (request->kind == UPLINK_DATAGRAM)
		name_server_take_datagram(egress, request);
	else if (request->kind == UPLINK_ACCEPTED)
		publish_accepted(egress, request, guest);
}

/* The loop ends once the open connections have passed on what they hold. */
static void finish(struct egress *egress)
{
	relays_finish(egress->relays);
}

static int set_up(struct egress *egress, struct problem *problem)
{
	const struct egress_plan *plan = &egress->plan;
	scoped_fd trust = {EGRESS_TRUST_FD};
	int err = prepare_process(egress);

	if (err == -EPROTONOSUPPORT)
		return problem_set(problem, err,
				   "cordon-egress is of another version; install cordon again");
	if (err < 0)
		return problem_set(problem, err, "cannot start the network: %s", strerror(-err));

	const struct egress_needs needs = {net_settings_need_internet(&plan->settings),
					   plan->settings.sockets.count > 0};

	err = net_rules_parse(&egress->rules, &plan->settings, problem);
	if (err == 0 && needs.internet)
		err = resolver_create(egress->loop, &egress->resolver, problem);
	if (err == 0 && net_settings_need_broker(&plan->settings))
		err = broker_create(egress, trust, problem);
	if (err < 0)
		return err;
	err = egress_confine(needs);
	if (err < 0)
		return problem_set(problem, err,
				   "cannot confine cordon-egress: %s; see 'cordon doctor'",
				   strerror(-err));
	egress->names = name_table_create(egress);
	egress->relays = relays_create(egress->loop);
	channel_open(egress, (struct channel_handlers){dispatch, finish});
	commands_listen(egress);
	publish_start(egress);
	return proxy_create(plan->proxy, plan->no_proxy, &egress->proxy, problem);
}

int main(void)
{
	static struct egress egress;
	static struct problem problem;
	struct egress_event event = {.kind = EGRESS_READY};

	if (fcntl(EGRESS_UPLINK_FD, F_GETFD) < 0) {
		fputs("cordon-egress is a part of cordon; use 'cordon run --allow-net'\n", stderr);
		return 2;
	}
	wipe_in_libraries();
	if (set_up(&egress, &problem) < 0) {
		event.kind = EGRESS_FAILED;
		memcpy(event.reason, problem.text, sizeof(event.reason) - 1);
	}
	/* This also fails if the launcher died before its death could be signalled. */
	if (report_event(&event) < 0 || event.kind == EGRESS_FAILED)
		_exit(1);

	const int result = event_base_dispatch(egress.loop);

	report_omitted(&egress);
	_exit(result < 0);
}
