#include "launcher/evidence/denials.h"

#include <string.h>

#include "base/escape.h"
#include "base/scoped.h"
#include "cli/json.h"
#include "cli/say.h"
#include "launcher/evidence/stand_in_lines.h"
#include "launcher/host/noexec.h"
#include "policy/layout/layout.h"
#include "policy/net/mute.h"
#include "policy/resolve/verdicts.h"
#include "protocol/exec_rules.h"
#include "protocol/verdicts.h"
#include "trace/frames.h"

enum {
	MOST_LINES_OF_A_KIND = 100,
	/* The egress process has a cap of its own, but a guest may have broken that process. */
	MOST_DENIALS = 1000,
	MOST_COPIES = 20,
};

static const struct {
	const char *name;
	const char *verb;
} actions[] = {
	[DENIED_READ] = {"read", "read"},
	[DENIED_RESOLVE] = {"resolve", "resolve"},
	[DENIED_CONNECT] = {"connect", "connect to"},
	[DENIED_SEND] = {"send", "send to"},
	[DENIED_REQUEST] = {"request", "request"},
	[DENIED_EXECUTE] = {"execute", "run"},
	[DENIED_TRACE] = {"trace", "trace"},
	[DENIED_NAMESPACE] = {"namespace", "use"},
};

/* Takes `details`: more fields for the audit log. */
static void audit_denial(struct outcome *outcome, struct denial denial, const char *reason,
			 json_t *details)
{
	json_t *fields = json_pack(
		"{s:s, s:o, s:o, s:o, s:o}", "action", actions[denial.action].name, "program",
		json_of_text(denial.program), "object", json_of_text(denial.object), "reason",
		json_of_text(*reason ? reason : NULL), "remedy",
		json_of_text(*denial.remedy ? denial.remedy : NULL));

	json_object_update_new(fields, details);
	facts_write(&outcome->facts, &outcome->audit, "denial", fields);
}

static json_t *denial_as_json(const struct denial *denial)
{
	return json_pack("{s:s, s:o, s:o, s:o}", "action", actions[denial->action].name, "program",
			 json_of_text(denial->program), "object", json_of_text(denial->object),
			 "remedy", json_of_text(denial->remedy));
}

/* An object keeps its keys in the order of their arrival, so the first is the least recent. */
static void note_latest(struct outcome *outcome, struct denial denial)
{
	json_t *latest = outcome->latest_denials;

	if (!latest)
		return;
	denial.remedy = *denial.remedy ? denial.remedy : NULL;

	json_auto_t *fields = must_have(denial_as_json(&denial));
	scoped_free char *key = must_have(json_dumps(fields, JSON_COMPACT));

	if (json_object_del(latest, key) < 0 && json_object_size(latest) == MOST_DENIALS)
		json_object_del(latest, json_object_iter_key(json_object_iter(latest)));
	json_object_set_new(latest, key, json_integer((json_int_t)++outcome->denial_clock));
}

uint64_t denials_begin_command(struct outcome *outcome)
{
	if (!outcome->latest_denials)
		outcome->latest_denials = must_have(json_object());
	return outcome->denial_clock;
}

json_t *denials_since(const struct outcome *outcome, uint64_t moment, size_t room, size_t *omitted)
{
	json_t *list = must_have(json_array());
	size_t size = 0;
	const char *key;
	json_t *time;

	json_object_foreach(outcome->latest_denials, key, time) {
		if ((uint64_t)json_integer_value(time) <= moment)
			continue;
		size += strlen(key) + 1;
		if (size <= room)
			json_array_append_new(list, json_loads(key, 0, NULL));
		else
			++*omitted;
	}
	return list;
}

/* Takes `details` too. Returns false if the operator is not to be told. */
static bool note_denial(struct outcome *outcome, struct denial denial, const char *reason,
			json_t *details)
{
	audit_denial(outcome, denial, reason, details);
	note_latest(outcome, denial);
	if (denial.is_for_log || outcome->denial_count == MOST_DENIALS) {
		outcome->denials_omitted += !denial.is_for_log; /* else it has been counted */
		return false;
	}
	outcome->denials = must_have(
		reallocarray(outcome->denials, outcome->denial_count + 1, sizeof(struct denial)));
	outcome->denials[outcome->denial_count++] =
		(struct denial){denial.action, text_copy(denial.program), text_copy(denial.object),
				*denial.remedy ? text_copy(denial.remedy) : NULL, false};
	return true;
}

static void deny(struct outcome *outcome, struct denial denial, const char *reason, json_t *details)
{
	if (note_denial(outcome, denial, reason, details))
		say("denied: %s tried to %s '%s'%s%s%s%s", denial.program,
		    actions[denial.action].verb, denial.object, *reason ? ", " : "", reason,
		    *denial.remedy ? "; allow it with " : "", denial.remedy);
}

void denials_add(struct outcome *outcome, enum denied_action action,
		 const struct egress_event *event)
{
	const struct denial denial = {action, (char *)event->program, (char *)event->object,
				      (char *)event->remedy, event->is_for_log};

	if (mute_covers(outcome->muted, event->program, event->object))
		audit_denial(outcome, denial, event->reason,
			     json_pack("{s:i, s:b}", "pid", event->pid, "muted", true));
	else
		deny(outcome, denial, event->reason, json_pack("{s:i}", "pid", event->pid));
}

static struct denial denial_of(const struct supervisor_event *event, enum denied_action action,
			       const char *remedy)
{
	return (struct denial){action, (char *)event->program, (char *)event->object,
			       (char *)remedy, event->is_for_log};
}

static json_t *details_of(const struct supervisor_event *event, struct wire_reader tail)
{
	return json_pack(
		"{s:i, s:o*, s:s*}", "pid", event->pid, "stack", frames_as_json(tail), "sha256",
		event->kind == EVENT_DENIED_EXEC ? sha256_format(&event->digest).text : NULL);
}

static void record_denied_read(struct outcome *outcome, const struct supervisor_event *event,
			       struct wire_reader tail)
{
	scoped_free char *word = escape_shell_word(event->object);
	scoped_free char *remedy = text_format("--allow-read %s", word);
	const char *rule = layout_denying_rule(outcome->layout, event->object);
	const char *reason = rule ? "which --deny-read forbids"
			     : layout_holds_system_credentials(outcome->layout, event->object)
				     ? "which may hold the system's credentials"
				     : "";

	if (*reason) {
		deny(outcome, denial_of(event, DENIED_READ, ""), reason, details_of(event, tail));
		return;
	}

	/* Programs follow a remedy without a thought, so it is the one that reveals no value. */
	const char *offer = verdicts_offer(outcome->layout, event->object);

	if (note_denial(outcome, denial_of(event, DENIED_READ, *offer ? "--dotenv masked" : remedy),
			"", details_of(event, tail)))
		say("denied: %s tried to read '%s'; %sallow it with %s", event->program,
		    event->object, offer, remedy);
}

/* A path would name the host's file, which a guest's own program is not. */
static void record_denied_exec(struct outcome *outcome, const struct supervisor_event *event,
			       struct wire_reader tail)
{
	scoped_free char *word =
		event->of_host ? escape_shell_word(event->object)
			       : text_format("sha256:%s", sha256_format(&event->digest).text);
	scoped_free char *remedy = text_format("--allow-exec %s", word);
	const bool is_forbidden = event->code == EXEC_DENIED;

	deny(outcome, denial_of(event, DENIED_EXECUTE, is_forbidden ? "" : remedy),
	     is_forbidden ? "which --deny-exec forbids" : "", details_of(event, tail));
}

static void record_noexec(struct outcome *outcome, const struct supervisor_event *event,
			  struct wire_reader tail)
{
	const bool in_state = !event->of_host || !noexec_holds(event->object);

	deny(outcome, denial_of(event, DENIED_EXECUTE, ""),
	     in_state ? "but it is stored in the state directory, which is on a noexec "
			"mount; " NOEXEC_STATE_REMEDY
		      : "but it is on a noexec mount; run a copy of it, or move it",
	     json_pack("{s:i, s:o*}", "pid", event->pid, "stack", frames_as_json(tail)));
}

static void record_denied_tracing(struct outcome *outcome, const struct supervisor_event *event,
				  struct wire_reader tail)
{
	if (note_denial(outcome,
			(struct denial){DENIED_TRACE, (char *)event->program, "a process", "",
					event->is_for_log},
			"", details_of(event, tail)))
		say("denied: %s tried to trace a process, but debuggers and tracers do not work "
		    "inside; "
		    "'cordon trace' shows a command's system calls, and --core-dir DIR keeps a "
		    "crash for gdb",
		    event->program);
}

/* A program's name is cut to 15 bytes. */
static bool is_chromium(const char *program)
{
	static const char *const names[] = {"chrom",	"google-chrome", "headless_shell",
					    "electron", "msedge",	 "brave"};

	for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
		if (text_starts(program, names[i]))
			return true;
	}
	return false;
}

static void record_denied_namespace(struct outcome *outcome, const struct supervisor_event *event,
				    struct wire_reader tail)
{
	const struct denial denial = {DENIED_NAMESPACE, (char *)event->program, "a namespace", "",
				      event->is_for_log};

	if (!note_denial(outcome, denial, "", details_of(event, tail)))
		return;
	if (is_chromium(event->program))
		say("denied: %s needs namespaces for its own sandbox, and they do not work inside; "
		    "it runs in cordon's, so start it with --no-sandbox",
		    event->program);
	else
		say("denied: %s tried to use a namespace, but namespaces do not work inside; if "
		    "that was for a sandbox of its own, switch that off, since it runs in cordon's",
		    event->program);
}

void denials_note_copy(struct outcome *outcome, const struct supervisor_event *event)
{
	scoped_free char *word = escape_shell_word(event->object);

	if (outcome->copies.count == MOST_COPIES || text_list_has(&outcome->copies, event->object))
		return;
	text_list_add(&outcome->copies, text_copy(event->object));
	if (event->code == VERDICT_STAND_IN)
		stand_in_tell(outcome, event->object);
	else if (event->code == VERDICT_COMMITTED)
		say("'%s' may hold secrets, so the command sees its committed content, which "
		    "differs "
		    "from yours; show yours with --allow-read %s",
		    event->object, word);
	else
		text_list_add(
			&outcome->hints,
			text_format("the command saw '%s' without its credentials; lend it a token "
				    "with --secret, or show the file whole with --allow-read %s",
				    event->object, word));
}

/* Programs try these in passing, and do as well without. They are not why a run fails. */
static bool is_only_tried(const struct supervisor_event *event)
{
	static const struct {
		const char *program;
		const char *call;
	} tries[] = {
		{"node", "io_uring_setup"},  {"node", "pkey_alloc"},
		{"chrom", "pkey_alloc"},     {"deno", "pkey_alloc"},
		{"cmake", "io_uring_setup"}, {"nvim", "io_uring_setup"},
		{"", "name_to_handle_at"},   {"", "mseal"},
		{"", "statmount"},	     {"", "listmount"},
		{"", "map_shadow_stack"},
	};

	for (size_t i = 0; i < ARRAY_LENGTH(tries); i++) {
		if (text_starts(event->program, tries[i].program) &&
		    text_equal(event->object, tries[i].call))
			return true;
	}
	return false;
}

void denials_note_refused_call(struct outcome *outcome, const struct supervisor_event *event)
{
	if (!event->is_for_log && !is_only_tried(event))
		text_replace(
			&outcome->refused_call,
			text_format("%s called %s, which cordon refuses; if that is why it failed, "
				    "switch that feature off ('cordon syscalls' gives the reason)",
				    event->program, event->object));
}

/* A flood of one kind must not hide the other. */
static bool is_news(struct outcome *outcome, const struct supervisor_event *event)
{
	json_t **told = &outcome->told_denials[event->kind == EVENT_DENIED_READ];
	scoped_free char *key = text_format("%d %d %s %zu %s%s", event->kind, event->code,
					    sha256_format(&event->digest).text,
					    strlen(event->program), event->program, event->object);

	if (!*told)
		*told = must_have(json_object());
	return json_object_size(*told) < MOST_LINES_OF_A_KIND && !json_object_get(*told, key) &&
	       json_object_set_new_nocheck(*told, key, json_true()) == 0;
}

void denials_record(struct outcome *outcome, const struct supervisor_event *sent,
		    struct wire_reader tail)
{
	struct supervisor_event copy = *sent;
	const struct supervisor_event *event = &copy;

	copy.is_for_log = !is_news(outcome, sent);
	outcome->denials_omitted += event->is_for_log;
	if (event->is_for_log && !outcome->audit.is_open && !outcome->latest_denials)
		return;
	if (event->kind == EVENT_DENIED_READ)
		record_denied_read(outcome, event, tail);
	else if (event->kind == EVENT_DENIED_EXEC && event->code == EXEC_ON_NOEXEC_MOUNT)
		record_noexec(outcome, event, tail);
	else if (event->kind == EVENT_DENIED_EXEC)
		record_denied_exec(outcome, event, tail);
	else if (event->kind == EVENT_DENIED_NAMESPACE)
		record_denied_namespace(outcome, event, tail);
	else
		record_denied_tracing(outcome, event, tail);
}

json_t *denials_as_json(const struct outcome *outcome)
{
	json_t *list = json_array();

	for (size_t i = 0; i < outcome->denial_count; i++)
		json_array_append_new(list, denial_as_json(&outcome->denials[i]));
	return list;
}
