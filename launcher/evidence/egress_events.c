#include "launcher/evidence/egress_events.h"

#include "base/scoped.h"
#include "cli/json.h"
#include "cli/say.h"
#include "launcher/evidence/attempts.h"
#include "launcher/evidence/denials.h"
#include "policy/net/rules.h"
#include "policy/net/secrets.h"

enum {
	MOST_HINTS = 3,
	MOST_HOSTS = 100,
};

static json_t *text_or_null(const char *text)
{
	return json_of_text(*text ? text : NULL);
}

static void record_connection(const struct egress_event *event, struct outcome *outcome)
{
	const char *kind = event->route == ROUTE_OUTBOUND ? "outbound"
			   : event->route == ROUTE_SOCKET ? "socket"
							  : "published";

	if (event->route == ROUTE_OUTBOUND && outcome->hosts.count < MOST_HOSTS &&
	    !text_list_has(&outcome->hosts, event->object))
		text_list_add(&outcome->hosts, text_copy(event->object));
	audit_write(&outcome->audit, "connect",
		    json_pack("{sI ss so so so so}", "connection", (json_int_t)event->id, "kind",
			      kind, "pid", event->pid ? json_integer(event->pid) : json_null(),
			      "program", text_or_null(event->program), "destination",
			      json_of_text(event->object), "address",
			      text_or_null(event->address)));
}

static void record_disconnection(const struct egress_event *event, struct outcome *outcome)
{
	audit_write(&outcome->audit, "disconnect",
		    json_pack("{sI sI sI}", "connection", (json_int_t)event->id, "sent",
			      (json_int_t)event->traffic.sent, "received",
			      (json_int_t)event->traffic.received));
}

static void record_request(const struct egress_event *event, const struct net_rules *rules,
			   struct outcome *outcome)
{
	json_t *secrets = json_array();

	for (size_t i = 0; i < rules->secret_count; i++)
		if (event->secrets >> i & 1)
			json_array_append_new(secrets, json_of_text(rules->secrets[i].name));
	audit_write(&outcome->audit, "request",
		    json_pack("{sI si so so so so so so}", "connection", (json_int_t)event->id,
			      "pid", event->pid, "program", json_of_text(event->program), "verb",
			      json_of_text(event->verb), "host", json_of_text(event->object),
			      "path", json_of_text(event->path), "status",
			      event->status ? json_integer(event->status) : json_null(), "secrets",
			      secrets));
}

static void record_lookup(const struct egress_event *event, struct outcome *outcome)
{
	facts_write(&outcome->facts, &outcome->audit, "lookup",
		    json_pack("{si so so sb}", "pid", event->pid, "program",
			      json_of_text(event->program), "name", json_of_text(event->object),
			      "found", event->address[0] != '\0'));
}

static void record_unheard(const struct egress_event *event, bool learns, struct outcome *outcome)
{
	if (learns)
		denials_add(outcome, DENIED_CONNECT, event);
	else if (outcome->hints.count < MOST_HINTS)
		text_list_add(&outcome->hints,
			      text_format("%s found nobody listening at %s in the sandbox; "
					  "if it meant the host's, allow that with %s",
					  event->program, event->object, event->remedy));
}

void egress_events_record(const struct egress_event *event, const struct net_rules *rules,
			  bool learns, struct outcome *outcome)
{
	static const enum denied_action actions[] = {
		[EGRESS_DENIED_RESOLVE] = DENIED_RESOLVE,
		[EGRESS_DENIED_CONNECT] = DENIED_CONNECT,
		[EGRESS_DENIED_SEND] = DENIED_SEND,
		[EGRESS_DENIED_REQUEST] = DENIED_REQUEST,
	};

	if (event->kind == EGRESS_FAILED || event->kind == EGRESS_NOTICE)
		say("%s", event->reason);
	else if (event->kind == EGRESS_CONNECTED)
		record_connection(event, outcome);
	else if (event->kind == EGRESS_DISCONNECTED)
		record_disconnection(event, outcome);
	else if (event->kind == EGRESS_REQUEST)
		record_request(event, rules, outcome);
	else if (event->kind == EGRESS_RESOLVED)
		record_lookup(event, outcome);
	else if (event->kind == EGRESS_SENT_DECOY)
		attempts_record_sent_decoy(outcome, event);
	else if (event->kind == EGRESS_UNREACHED)
		attempts_record_unreached(outcome, event);
	else if (event->kind == EGRESS_OMITTED)
		outcome->denials_omitted += event->id;
	else if (event->kind == EGRESS_UNHEARD)
		record_unheard(event, learns, outcome);
	else if (event->kind >= EGRESS_DENIED_RESOLVE && event->kind < ARRAY_LENGTH(actions))
		denials_add(outcome, actions[event->kind], event);
}
