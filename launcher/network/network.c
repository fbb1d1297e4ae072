#include "launcher/network/network.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "base/deadline.h"
#include "base/path.h"
#include "base/scoped.h"
#include "base/seqpacket.h"
#include "cli/say.h"
#include "launcher/evidence/egress_events.h"
#include "launcher/network/added_rules.h"
#include "launcher/network/certificates.h"
#include "launcher/network/decoys.h"
#include "launcher/network/egress_process.h"
#include "launcher/network/placeholders.h"
#include "launcher/network/published_ports.h"
#include "launcher/network/secret_command.h"
#include "launcher/setup/setup.h"
#include "launcher/terminal/ask.h"
#include "policy/net/http_rules.h"
#include "policy/net/secrets.h"
#include "trace/host_names.h"

enum {
	FLUSH_MS = 10000,
	HURRIED_FLUSH_MS = 500,
	MOST_PUBLIC_LINES = 100,
	MOST_CAUGHT_UP = 256, /* more than the channel holds; other guests may go on causing them */
};

enum {
	WATCH_CURRENT,
	WATCH_RETIRED,
	WATCH_ANSWER,
	WATCH_SECRET_COMMANDS,
};

_Static_assert(WATCH_SECRET_COMMANDS + EGRESS_MOST_MINTS == NETWORK_WATCHES, "each has a slot");

struct network {
	struct egress_plan plan; /* of its `settings`, it owns only `allow`, `http` and `sockets` */
	struct net_rules rules;	 /* those of the start, and of `cordon allow` */
	/* The listeners and the uplink are kept while a process may yet have to be started. */
	struct listeners listeners;
	struct host_fd uplink;
	struct egress_process current;
	struct egress_process retired; /* it only finishes its relays */
	struct egress_events deferred; /* those that came while an order was awaited */
	struct ask ask;
	struct network_question question;
	uint64_t questions_asked;
	struct host_names *names;      /* borrowed, or NULL */
	struct text_list public_hosts; /* those that have had their line */
	struct secret_command secret_commands[EGRESS_MOST_MINTS];
};

static const uint64_t successor_first_number = (uint64_t)1 << 40;

struct network *network_new(struct host_names *names)
{
	struct network *network = must_have(malloc(sizeof(*network)));

	*network = (struct network){.names = names,
				    .uplink = HOST_FD_NONE,
				    .current = EGRESS_PROCESS_NONE,
				    .retired = EGRESS_PROCESS_NONE,
				    .ask = ASK_NONE};
	return network;
}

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
	plan->settings.sockets = plan->settings.allow = plan->settings.http = (struct text_list){0};
	for (size_t i = 0; i < settings->allow.count; i++)
		text_list_add(&plan->settings.allow, text_copy(settings->allow.items[i]));
	for (size_t i = 0; i < settings->http.count; i++)
		text_list_add(&plan->settings.http, text_copy(settings->http.items[i]));
	for (size_t i = 0; i < settings->sockets.count; i++) {
		scoped_resolution resolution = {0};

		if (path_resolve(settings->sockets.items[i], &resolution) == 0)
			text_list_add(&plan->settings.sockets, move_pointer(&resolution.end));
	}
	plan->no_proxy = first_variable("no_proxy", "NO_PROXY");
}

/* Once no process has the uplink, the supervisor refuses everything by itself. */
static void drop_passed(struct network *network)
{
	host_fd_close(&network->uplink);
	listeners_close(&network->listeners);
}

static int start(struct network *network, struct egress_process *process, struct host_fd trust,
		 struct problem *problem)
{
	struct egress_plan *plan = &network->plan;
	const struct egress_descriptors descriptors = {network->uplink, trust,
						       network->listeners.sockets};

	plan->listener_count = network->listeners.count;
	memcpy(plan->guest_ports, network->listeners.guest_ports, sizeof(plan->guest_ports));
	plan->proxy = net_settings_need_internet(&plan->settings)
			      ? first_variable("https_proxy", "HTTPS_PROXY")
			      : "";

	const int err = egress_process_start(process, plan, descriptors, problem);

	return err < 0 ? err : egress_process_await_start(process, problem);
}

static int start_with_broker(struct network *network, struct setup *setup, struct problem *problem)
{
	scoped_fd trust = HOST_FD_NONE;
	int err = host_fd_adopt(memfd_create("cordon-trust", MFD_CLOEXEC), &trust);

	if (err < 0)
		return problem_set(problem, err,
				   "cannot make a file in memory: %s; raise `ulimit -n`",
				   strerror(-err));
	err = placeholders_make(&network->rules, &network->plan, setup, problem);
	if (err == 0)
		err = certificates_gather(&network->plan, problem);
	if (err == 0)
		err = start(network, &network->current, trust, problem);
	return err < 0 ? err : certificates_install(&network->plan, trust, setup, problem);
}

static int start_early(struct network *network, const struct net_settings *settings,
		       struct setup *setup, struct problem *problem)
{
	int err = net_rules_parse(&network->rules, &network->plan.settings, problem);

	/* A detached sandbox has no terminal, and leaves its questions to `cordon watch`. */
	if (err == 0 && settings->ask && !setup->is_detached)
		err = ask_open(&network->ask, problem);
	if (err == 0)
		err = published_ports_bind(network->rules.published, network->rules.published_count,
					   &network->listeners, problem);
	if (err == 0)
		err = net_settings_need_broker(settings)
			      ? start_with_broker(network, setup, problem)
			      : start(network, &network->current, HOST_FD_NONE, problem);
	if (net_settings_need_internet(settings))
		drop_passed(network);
	return err;
}

int network_open(struct network *network, const struct net_settings *settings, struct setup *setup,
		 struct host_fd *uplink, struct problem *problem)
{
	int err = seqpacket_pair(&network->uplink, uplink);

	if (err < 0)
		return problem_set(problem, err, "cannot make a socket: %s; raise `ulimit -n`",
				   strerror(-err));
	fill_plan(&network->plan, settings);
	network->plan.settings.lacks_broker = !net_settings_need_broker(settings);
	network->rules.lacks_broker = network->plan.settings.lacks_broker;
	network->plan.is_audited = setup->is_audited || network->names;
	if (setup->has_decoys &&
	    (err = decoys_place(setup, &network->plan.decoy_marks, problem)) < 0)
		return err;
	if (!net_settings_need_internet(settings) && !net_settings_need_broker(settings) &&
	    !settings->sockets.count && !settings->publish.count)
		return 0;
	return start_early(network, settings, setup, problem);
}

uint64_t network_watch(const struct network *network, struct pollfd watches[NETWORK_WATCHES])
{
	const struct host_fd first =
		network->current.pid ? network->current.channel : network->uplink;
	const bool is_lost = network->current.pid && !host_fd_valid(first);
	uint64_t due = network->deferred.count > 0 || is_lost ? 0 : NEVER;

	watches[WATCH_CURRENT] = (struct pollfd){.fd = first.raw, .events = POLLIN};
	watches[WATCH_RETIRED] =
		(struct pollfd){.fd = network->retired.channel.raw, .events = POLLIN};

	const uint64_t asks = ask_watch(&network->ask, &watches[WATCH_ANSWER]);

	due = MIN(due, asks);
	for (size_t i = 0; i < EGRESS_MOST_MINTS; i++) {
		const uint64_t check = secret_command_watch(&network->secret_commands[i],
							    &watches[WATCH_SECRET_COMMANDS + i]);

		due = MIN(due, check);
	}
	return due;
}

static void answer(struct network *network, bool is_yes)
{
	struct text_list *allowed = &network->plan.settings.allow;

	/* The egress process adds this rule for itself. */
	if (is_yes && network->question.number) {
		text_list_add(allowed, text_copy(network->question.destination));
		net_rule_list_add(&network->rules.allow, allowed->items[allowed->count - 1],
				  NET_WEB_PORTS);
	}
	network->question.number = 0;
	egress_process_order(&network->current,
			     &(struct egress_order){EGRESS_ORDER_ANSWER, .is_yes = is_yes});
}

const struct network_question *network_question(const struct network *network)
{
	return &network->question;
}

void network_answer(struct network *network, uint64_t number, bool is_yes)
{
	if (number == 0 || number != network->question.number)
		return;
	ask_withdraw(&network->ask, is_yes ? "(allowed elsewhere)" : "(refused elsewhere)");
	answer(network, is_yes);
}

void network_refuse_if_unasked(struct network *network)
{
	if (network->question.number == 0 || network->ask.is_open)
		return;
	say("cannot ask about %s from the background; use 'cordon watch' or 'cordon allow'",
	    network->question.destination);
	answer(network, false);
}

void network_stop_asking(struct network *network)
{
	if (network->question.number)
		answer(network, false);
	ask_close(&network->ask);
}

/*
 * `cordon allow` may have come since the connection began to wait. The rules judge it again after
 * any answer, and a yes would open the whole host where they allow only a preset's bucket.
 */
static void pose(struct network *network, const struct egress_event *event,
		 struct terminal *terminal)
{
	if (!terminal || rules_allow_destination(&network->rules, event->object)) {
		answer(network, false);
		return;
	}
	/* What is on the screen must be what an answer is taken for. */
	ask_withdraw(&network->ask, "");
	network->question.number = ++network->questions_asked;
	EGRESS_SET(network->question.program, event->program);
	EGRESS_SET(network->question.destination, event->object);
	ask_begin(&network->ask, terminal, event->program, event->object);
}

static bool start_secret_command(struct network *network, const struct egress_event *event)
{
	const size_t secret = (size_t)ffsll((long long)event->secrets) - 1;

	return event->id < EGRESS_MOST_MINTS && !network->secret_commands[event->id].pid &&
	       secret < network->rules.secret_count && network->rules.secrets[secret].command &&
	       secret_command_start(&network->secret_commands[event->id],
				    &network->rules.secrets[secret], event);
}

static void fail_secret_command(const struct network *network, uint64_t slot)
{
	egress_process_order(&network->current,
			     &(struct egress_order){EGRESS_ORDER_MINTED, .id = slot});
}

static void advance_secret_command(struct network *network, size_t slot)
{
	struct egress_order order = {EGRESS_ORDER_MINTED, .id = slot};

	if (secret_command_advance(&network->secret_commands[slot], &order))
		egress_process_order(&network->current, &order);
	explicit_bzero(&order, sizeof(order));
}

/* What @public lets through is never without a record, so lines stand in for an audit log. */
static void tell_public(struct network *network, const struct egress_event *event)
{
	struct text_list *told = &network->public_hosts;
	const struct net_rule *rule = rules_allow_destination(&network->rules, event->object);

	if (!rule || rule->kind != NET_RULE_PUBLIC || told->count == MOST_PUBLIC_LINES ||
	    text_list_has(told, event->object))
		return;
	text_list_add(told, text_copy(event->object));
	say(NET_PUBLIC ": %s connected to '%s'%s", event->program, event->object,
	    told->count == 1 ? "; only --audit FILE records every connection" : "");
}

/* `terminal` is NULL once the sandbox has ended. No question is put and no command is run then. */
static void handle(struct network *network, const struct egress_event *event,
		   struct terminal *terminal, struct outcome *outcome)
{
	if (event->kind == EGRESS_CONNECTED && event->route == ROUTE_OUTBOUND &&
	    !outcome->audit.is_open)
		tell_public(network, event);
	if (event->kind == EGRESS_RESOLVED && network->names)
		host_names_add(network->names, event->address, event->object);
	if (event->kind == EGRESS_QUESTION) {
		pose(network, event, terminal);
	} else if (event->kind == EGRESS_MINT) {
		if (!terminal || !start_secret_command(network, event))
			fail_secret_command(network, event->id);
	} else {
		egress_events_record(event, &network->rules, network->plan.settings.learns,
				     outcome);
	}
}

static void handle_deferred(struct network *network, struct terminal *terminal,
			    struct outcome *outcome)
{
	scoped_vector struct egress_events events = network->deferred;

	network->deferred = (struct egress_events){0};
	vector_for_each(event, &events)
		handle(network, event, terminal, outcome);
}

static void start_if_asked(struct network *network)
{
	struct problem problem = {0};
	char byte;

	if (recv(network->uplink.raw, &byte, sizeof(byte), MSG_PEEK | MSG_DONTWAIT) > 0 &&
	    start(network, &network->current, HOST_FD_NONE, &problem) == 0)
		return;
	if (problem.text[0])
		say("%s", problem.text);
	egress_process_reap(&network->current);
	drop_passed(network);
}

static void handle_next_event(struct network *network, struct egress_process *process,
			      struct terminal *terminal, struct outcome *outcome)
{
	struct egress_event event;

	if (egress_process_receive(process, &event)) {
		handle(network, &event, terminal, outcome);
		return;
	}

	const int status = egress_process_reap(process);

	if (process == &network->retired)
		return;
	drop_passed(network);
	if (status == 0)
		return;
	/* While that one has the uplink, the supervisor would wait for answers. */
	egress_process_reap(&network->retired);
	say("cordon-egress has ended, so nothing can leave the sandbox any more; unless "
	    "somebody killed it or memory ran out, this is a bug in cordon");
}

static bool has_event(const struct egress_process *process)
{
	return process->pid &&
	       (!host_fd_valid(process->channel) || poll_now(process->channel, POLLIN));
}

void network_advance(struct network *network, const struct pollfd watches[NETWORK_WATCHES],
		     struct terminal *terminal, struct outcome *outcome)
{
	const bool is_called = watches[WATCH_CURRENT].revents || watches[WATCH_CURRENT].fd < 0;
	bool is_yes = false;

	if (ask_advance(&network->ask, &is_yes))
		answer(network, is_yes);
	for (size_t slot = 0; slot < EGRESS_MOST_MINTS; slot++)
		if (network->secret_commands[slot].pid)
			advance_secret_command(network, slot);
	if (watches[WATCH_CURRENT].revents)
		terminal_catch_up(terminal);
	handle_deferred(network, terminal, outcome);
	/* network_allow() may have read or replaced a channel since the wait. */
	if (watches[WATCH_RETIRED].revents && has_event(&network->retired))
		handle_next_event(network, &network->retired, terminal, outcome);
	if (is_called && has_event(&network->current))
		handle_next_event(network, &network->current, terminal, outcome);
	else if (watches[WATCH_CURRENT].revents && !network->current.pid)
		start_if_asked(network);
}

void network_catch_up(struct network *network, struct terminal *terminal, struct outcome *outcome)
{
	handle_deferred(network, terminal, outcome);
	for (int i = 0; i < MOST_CAUGHT_UP && has_event(&network->current); i++)
		handle_next_event(network, &network->current, terminal, outcome);
}

/* The running process may make no Internet socket, and no filter can be loosened. */
static int start_successor(struct network *network, struct problem *problem)
{
	struct egress_process successor = EGRESS_PROCESS_NONE;

	network->plan.first_number = network->current.pid ? successor_first_number : 0;

	const int err = start(network, &successor, HOST_FD_NONE, problem);

	if (err < 0) {
		egress_process_reap(&successor);
		return err;
	}
	network->retired = network->current;
	network->current = successor;
	drop_passed(network);
	if (!egress_process_order_and_wait(&network->retired,
					   &(struct egress_order){.kind = EGRESS_ORDER_RETIRE},
					   NULL, &network->deferred))
		egress_process_reap(&network->retired);
	return 0;
}

static int order_and_wait(struct network *network, const struct egress_order *order,
			  const struct passed_fds *fds, struct problem *problem)
{
	if (egress_process_order_and_wait(&network->current, order, fds, &network->deferred))
		return 0;
	return problem_set(problem, -ECHILD,
			   "the sandbox's cordon-egress has ended or does not answer; start the "
			   "sandbox again with that option");
}

static int order_rule(struct network *network, enum egress_order_kind kind, const char *rule,
		      struct problem *problem)
{
	struct egress_order order = {.kind = kind};

	EGRESS_SET(order.text, rule);
	return order_and_wait(network, &order, NULL, problem);
}

/* As in pose(), the answer must add no rule. */
static void settle_question(struct network *network)
{
	if (network->question.number == 0 ||
	    !rules_allow_destination(&network->rules, network->question.destination))
		return;
	ask_withdraw(&network->ask, "(allowed elsewhere)");
	answer(network, false);
}

/* `alone` has the one new rule, and `parsed` gets it. */
static int check_rule(const struct network *network, const struct net_settings *alone,
		      struct net_rules *parsed, struct problem *problem)
{
	if (MAX(network->plan.settings.allow.count, network->plan.settings.http.count) >=
	    NET_MOST_VALUES)
		return problem_set(
			problem, -E2BIG,
			"the sandbox has %d rules already; start it again with wider ones",
			NET_MOST_VALUES);
	/* A second authority would be a stranger to the guests. */
	if (host_fd_valid(network->uplink) && net_settings_need_broker(&network->plan.settings))
		return problem_set(
			problem, -ENOTSUP,
			"this sandbox has secrets but no host; start it again with that rule");
	return net_rules_parse(parsed, alone, problem);
}

int network_allow(struct network *network, const char *rule, struct problem *problem)
{
	struct text_list *allowed = &network->plan.settings.allow;
	const struct net_settings alone = {.allow = {(char *[]){(char *)rule, NULL}, 1}};
	scoped_net_rules parsed = {0};
	int err = check_rule(network, &alone, &parsed, problem);

	if (err < 0)
		return err;
	text_list_add(allowed, text_copy(rule));
	err = host_fd_valid(network->uplink)
		      ? start_successor(network, problem)
		      : order_rule(network, EGRESS_ORDER_ALLOW, rule, problem);
	if (err < 0) {
		text_replace(&allowed->items[--allowed->count], NULL);
		return err;
	}
	net_rules_allow(&network->rules, allowed->items[allowed->count - 1]);
	settle_question(network);
	return 0;
}

char *network_caveat(const struct network *network, const char *rule)
{
	if (network->rules.lacks_broker && net_rule_bucket(rule))
		return text_format(
			"allowed %s but for '%s', which a sandbox can get only at its start", rule,
			net_rule_bucket(rule));

	scoped_free char *host = rules_find_governed(&network->rules, rule);

	if (!host)
		return NULL;
	return text_format("%s has HTTP rules, so its other requests stay refused; allow one with "
			   "--allow-http 'VERB %s/PATH', or all with --allow-http '* %s/*'",
			   host, host, host);
}

int network_allow_http(struct network *network, const char *rule, struct problem *problem)
{
	struct text_list *http = &network->plan.settings.http;
	const struct net_settings alone = {.http = {(char *[]){(char *)rule, NULL}, 1}};
	scoped_net_rules parsed = {0};
	int err = check_rule(network, &alone, &parsed, problem);

	if (err < 0)
		return err;
	if (rules_would_narrow(&network->rules, &parsed))
		return problem_set(
			problem, -EEXIST,
			"that host is open to every request already, and --allow-http would "
			"forbid the others; for that, start the sandbox again");
	if (!net_settings_ask_for_broker(&network->plan.settings))
		return problem_set(
			problem, -ENOTSUP,
			"this sandbox began with no --allow-http or --secret, so its programs "
			"do not trust cordon to read their requests; start it again with that "
			"rule, or allow the whole host with --allow-net");
	err = order_rule(network, EGRESS_ORDER_ALLOW_HTTP, rule, problem);
	if (err < 0)
		return err;
	text_list_add(http, text_copy(rule));
	http_rules_add(&network->rules, http->items[http->count - 1]);
	settle_question(network);
	return 0;
}

/* While a successor may yet be started, the launcher keeps them too. */
static int pass_listeners(struct network *network, struct listeners *added, struct problem *problem)
{
	struct listeners *kept = &network->listeners;
	int err = 0;

	if (!network->current.pid && host_fd_valid(network->uplink) &&
	    (err = start(network, &network->current, HOST_FD_NONE, problem)) < 0)
		egress_process_reap(&network->current);
	for (size_t i = 0; i < added->count && err == 0; i++) {
		err = order_and_wait(
			network,
			&(struct egress_order){EGRESS_ORDER_PUBLISH, .id = added->guest_ports[i]},
			&(struct passed_fds){{added->sockets[i]}, 1}, problem);
		if (err == 0 && host_fd_valid(network->uplink))
			listeners_add(kept, &added->sockets[i], added->guest_ports[i]);
	}
	return err;
}

int network_publish(struct network *network, const char *value, struct wire_writer *ports,
		    struct problem *problem)
{
	const struct net_settings alone = {.publish = {(char *[]){(char *)value, NULL}, 1}};
	scoped_net_rules parsed = {0};
	struct listeners added = {0};
	struct net_rules *rules = &network->rules;
	int err = net_rules_parse(&parsed, &alone, problem);

	if (err == 0 && rules->published_count + parsed.published_count > NET_MOST_PUBLISHED)
		err = problem_set(
			problem, -E2BIG,
			"the sandbox would have more than %d published ports; publish fewer",
			NET_MOST_PUBLISHED);
	if (err == 0)
		err = published_ports_bind(parsed.published, parsed.published_count, &added,
					   problem);
	for (size_t i = 0; i < parsed.published_count && err == 0; i++) {
		rules->published[rules->published_count++] = parsed.published[i];
		wire_put_u32(ports, parsed.published[i].host_port);
		wire_put_u32(ports, parsed.published[i].guest_port);
	}
	if (err == 0)
		err = pass_listeners(network, &added, problem);
	listeners_close(&added);
	return err;
}

static void stop_serving(struct network *network)
{
	network_stop_asking(network);
	for (size_t slot = 0; slot < EGRESS_MOST_MINTS; slot++) {
		if (network->secret_commands[slot].pid)
			fail_secret_command(network, slot);
		secret_command_stop(&network->secret_commands[slot]);
	}
}

static void flush(struct network *network, struct egress_process *process, uint64_t deadline,
		  struct outcome *outcome)
{
	while (host_fd_valid(process->channel) && clock_now() < deadline &&
	       poll_until(process->channel, POLLIN, deadline))
		handle_next_event(network, process, NULL, outcome);
	if (host_fd_valid(process->channel) && outcome->cause == CAUSE_EXITED)
		say("a server had not read all that the command sent it, and the rest was dropped; "
		    "make the command wait for the server's answer");
	egress_process_reap(process);
}

void network_finish(struct network *network, struct outcome *outcome)
{
	const uint64_t deadline =
		clock_now() + (outcome->cause == CAUSE_EXITED ? FLUSH_MS : HURRIED_FLUSH_MS);

	stop_serving(network);
	handle_deferred(network, NULL, outcome);
	if (!network->current.pid && host_fd_valid(network->uplink))
		start_if_asked(network);
	flush(network, &network->current, deadline, outcome);
	flush(network, &network->retired, deadline, outcome);
}

void network_free(struct network **owner)
{
	scoped_free struct network *network = move_pointer(owner);

	stop_serving(network);
	egress_process_reap(&network->current);
	egress_process_reap(&network->retired);
	drop_passed(network);
	vector_clear(&network->deferred);
	net_rules_free(&network->rules);
	text_list_free(&network->public_hosts);
	placeholders_free(&network->plan);
	text_list_free(&network->plan.decoy_marks);
	certificates_free(&network->plan);
	text_list_free(&network->plan.settings.allow);
	text_list_free(&network->plan.settings.http);
	text_list_free(&network->plan.settings.sockets);
}
