#include "audit/show/sentence.h"

#include <string.h>

#include "audit/log/shown.h"
#include "base/scoped.h"
#include "base/text.h"
#include "base/wire.h"
#include "cli/fields.h"

enum {
	LONGEST_FIELD = 400
};

/* The first row counts whose `key` has that `value`, or is there at all if that is NULL. */
static const struct {
	const char *event;
	const char *key;
	const char *value;
	const char *pattern;
} patterns[] = {
	{"file", "to", NULL, "{change} {path} to {to}"},
	{"file", "change", "attributes", "set attributes of {path}"},
	{"file", "change", "written", "wrote {path}"},
	{"file", "event", NULL, "{change} {path}"},
	{"exec", "event", NULL, "started {arguments}"},
	{"end", "signal", NULL, "was killed by signal {signal}"},
	{"end", "event", NULL, "exited with status {status}"},
	{"attempt", "error", NULL, "tried to {access} {path}: {error}"},
	{"attempt", "access", "look", "looked at {path}"},
	{"attempt", "event", NULL, "opened {path} to {access}"},
	{"decoy", "action", "read", "read the decoy {object}"},
	{"decoy", "action", "resolve", "put a decoy into the name {object}"},
	{"decoy", "event", NULL, "sent a decoy to {object}"},
	{"refusal", "event", NULL, "called {call}, which was refused: {error}"},
	{"listen", "event", NULL, "listened at {address}"},
	{"lookup", "event", NULL, "looked up {name}"},
	{"unreached", "event", NULL, "could not connect to {destination}: {error}"},
	{"connect", "kind", "published", "{address} came in at {destination}"},
	{"connect", "event", NULL, "connected to {destination}"},
	{"disconnect", "event", NULL,
	 "a connection ended ({sent} bytes sent, {received} received)"},
	{"request", "status", NULL, "requested {verb} {host}{path}: {status}"},
	{"request", "event", NULL, "requested {verb} {host}{path}: no reply"},
	{"denial", "action", "namespace", "was refused {object}"},
	{"denial", "action", "connect", "was not allowed to connect to {object}"},
	{"denial", "action", "send", "was not allowed to send to {object}"},
	{"denial", "event", NULL, "was not allowed to {action} {object}"},
	{"omitted", "event", NULL, "the log leaves out events of the kind {kind}: {count} so far"},
	{"limit", "event", NULL, "the limit {limit} was reached: {effect}"},
	{"allow", "event", NULL, "you allowed {option} {rule}"},
	{"step", "event", NULL, "the step {command} ended with status {exit_status}"},
	{"start", "event", NULL, "the run of {command} started at {time}"},
	{"exit", "exit_status", NULL, "the run ended with status {exit_status} ({cause})"},
	{"exit", "event", NULL, "the run ended ({cause})"},
};

static char *spell(const json_t *value)
{
	if (json_is_integer(value))
		return text_format("%lld", json_integer_value(value));
	if (json_array_size(value) > 0)
		return shown_command(basename(field_word(value, 0)), value, LONGEST_FIELD);
	return shown_text(json_string_value(value) ?: "?", LONGEST_FIELD);
}

static char *fill(const char *pattern, const json_t *fields)
{
	scoped_writer text = {0};

	for (const char *open; (open = strchr(pattern, '{')); pattern = strchr(open, '}') + 1) {
		scoped_free char *key = must_have(strndup(open + 1, strcspn(open + 1, "}")));
		scoped_free char *value = spell(json_object_get(fields, key));

		wire_put_raw(&text, pattern, (size_t)(open - pattern));
		wire_put_raw(&text, value, strlen(value));
	}
	wire_put_raw(&text, pattern, strlen(pattern) + 1);
	return text_copy(must_have(text.failed ? NULL : text.data));
}

char *sentence_of(const json_t *fields)
{
	const char *event = field_text(fields, "event");

	if (is_among(event, "fork repeated") ||
	    (text_equal(event, "end") && !field_number(fields, "status") &&
	     !field_number(fields, "signal")))
		return NULL;
	if (text_equal(event, "attempt") && field_is(fields, "access", "look") &&
	    *field_text(fields, "error"))
		return fill("looked for {path}: {error}", fields);
	for (size_t i = 0; i < ARRAY_LENGTH(patterns); i++) {
		if (!text_equal(event, patterns[i].event))
			continue;

		const json_t *value = json_object_get(fields, patterns[i].key);

		if (patterns[i].value ? field_is(fields, patterns[i].key, patterns[i].value)
				      : value && !json_is_null(value))
			return fill(patterns[i].pattern, fields);
	}
	return fill("an event that this cordon does not know: {event}", fields);
}

char *sentence_of_ending(const json_t *fields)
{
	const json_t *seconds = json_object_get(fields, "elapsed_seconds");
	const double elapsed = json_number_value(seconds);
	scoped_free char *status =
		fill(field_is(fields, "cause", "exited") ? "status {exit_status}"
							 : "status {exit_status} ({cause})",
		     fields);

	return json_is_number(seconds) && elapsed >= 0 && elapsed < 1e9
		       ? text_format("%s after %.1f s", status, elapsed)
		       : move_pointer(&status);
}
