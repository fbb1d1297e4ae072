#include "netstack-shim/egress/core/report.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/escape.h"
#include "base/scoped.h"
#include "policy/net/mute.h"

static const struct timeval tally_interval = {.tv_usec = 250000};

/* This blocks only while the launcher is stopped, and a line must not be lost. */
int report_event(const struct egress_event *event)
{
	const ssize_t sent =
		TEMP_FAILURE_RETRY(send(EGRESS_EVENTS_FD, event, sizeof(*event), MSG_NOSIGNAL));

	return sent < 0 ? last_error() : 0;
}

void report_omitted(struct egress *egress)
{
	if (egress->omitted > 0)
		report_event(&(struct egress_event){EGRESS_OMITTED, .id = egress->omitted});
	egress->omitted = 0;
}

static void on_tally_due(evutil_socket_t fd, short what, void *egress)
{
	(void)fd;
	(void)what;
	report_omitted(egress);
}

static void report_for_log(struct egress_event event)
{
	event.is_for_log = true;
	report_event(&event);
}

void report_once(struct egress *egress, const struct egress_event *event, const char *key)
{
	struct text_list *told = &egress->reported[event->kind];
	const bool is_repeat = text_list_has(told, key);

	if (event->kind >= EGRESS_DENIED_RESOLVE && (is_repeat || told->count >= MOST_LINES) &&
	    egress->omitted++ == 0)
		event_base_once(egress->loop, -1, EV_TIMEOUT, on_tally_due, egress,
				&tally_interval);
	if (event->kind >= EGRESS_DENIED_RESOLVE && (is_repeat || told->count >= MOST_LINES))
		report_for_log(*event);
	if (is_repeat || told->count > MOST_LINES)
		return;
	text_list_add(told, text_copy(key));
	if (told->count <= MOST_LINES)
		report_event(event);
	else if (event->kind >= EGRESS_DENIED_RESOLVE)
		report_event(&(struct egress_event){
			EGRESS_NOTICE,
			.reason = "more destinations were refused than are worth listing"});
}

void report_refusal(struct egress *egress, const struct refusal *refusal)
{
	struct egress_event event = {.kind = refusal->kind};

	egress_event_set_sender(&event, refusal->sender);
	EGRESS_SET(event.object, refusal->object);
	EGRESS_SET(event.reason, refusal->reason);
	if (refusal->option) {
		scoped_free char *word = escape_shell_word(refusal->value);

		/* Half a word is no remedy. */
		if (snprintf(event.remedy, sizeof(event.remedy), "%s %s", refusal->option, word) >=
		    (int)sizeof(event.remedy))
			event.remedy[0] = '\0';
	} else if (refusal->options && strlen(refusal->options) < sizeof(event.remedy)) {
		EGRESS_SET(event.remedy, refusal->options);
	}

	const bool is_muted =
		mute_covers(&egress->plan.settings.muted, event.program, event.object);
	/* One request can be refused for several reasons, and be muted for only one program. */
	scoped_free char *key =
		text_format("%d %s %s", is_muted, event.object,
			    event.kind == EGRESS_DENIED_REQUEST ? event.reason : "");

	report_once(egress, &event, key);
}

static char *describe(struct net_destination destination, struct net_decision decision)
{
	if (decision.verdict == NET_DENIED)
		return text_format("which --deny-net %s forbids", decision.rule->written);
	if (decision.verdict == NET_SPECIAL)
		return text_format("which resolves to the %s address %s",
				   net_address_special(destination.address).kind,
				   net_address_format(destination.address, 0).text);
	return decision.verdict == NET_NAMELESS ? text_copy(NET_NAMELESS_REASON) : NULL;
}

/* A look-up names no port, and a rule without one is of no use to these clients. */
static uint16_t usual_port_of(const char *program)
{
	static const struct {
		const char *program;
		uint16_t port;
	} clients[] = {
		{"ssh", 22},	   {"psql", 5432},	{"pg_dump", 5432},  {"mysql", 3306},
		{"mariadb", 3306}, {"redis-cli", 6379}, {"mongosh", 27017},
	};

	for (size_t i = 0; i < ARRAY_LENGTH(clients); i++)
		if (text_equal(program, clients[i].program))
			return clients[i].port;
	return 0;
}

void report_decision(struct egress *egress, const struct sender *sender,
		     struct net_destination destination, struct net_decision decision,
		     const char *context)
{
	scoped_free char *object = net_destination_text(destination);
	scoped_free char *reason = describe(destination, decision);

	if (context)
		text_replace(&reason,
			     reason ? text_format("%s, %s", reason, context) : text_copy(context));

	scoped_free char *rule = net_rule_allowing((struct net_destination){
		decision.verdict == NET_SPECIAL ? NULL : destination.name, destination.address,
		destination.port ? destination.port : usual_port_of(sender->program)});

	report_refusal(
		egress,
		&(struct refusal){
			.kind = destination.port ? EGRESS_DENIED_CONNECT : EGRESS_DENIED_RESOLVE,
			.sender = sender,
			.object = object,
			.reason = reason,
			.option = decision.verdict == NET_DENIED ? NULL : "--allow-net",
			.value = rule,
		});
}

void report_notice(struct egress *egress, const char *format, ...)
{
	struct egress_event event = {.kind = EGRESS_NOTICE};
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(event.reason, sizeof(event.reason), format, arguments);
	va_end(arguments);
	report_once(egress, &event, event.reason);
}
