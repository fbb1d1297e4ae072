#include "launcher/evidence/audit_events.h"

#include <string.h>
#include <sys/wait.h>

#include "base/scoped.h"
#include "cli/json.h"
#include "cli/masking/masking.h"
#include "cli/say.h"
#include "launcher/evidence/limit_text.h"
#include "launcher/evidence/report.h"
#include "launcher/setup/setup.h"
#include "protocol/file_changes.h"

enum {
	MOST_PROGRAMS = 200
};

/* A variable's value may be a secret. */
static json_t *json_of_list(char *const *items, bool names_only)
{
	json_t *list = must_have(json_array());

	for (; items && *items; items++) {
		scoped_free char *item =
			must_have(strndup(*items, strcspn(*items, names_only ? "=" : "")));

		json_array_append_new(list, json_of_text(item));
	}
	return list;
}

/* NULL if it is not set. */
static json_t *json_of_setting(const struct setting *setting, const struct policy *policy)
{
	const void *field = (const char *)policy + setting->offset;
	const struct text_list *list = field;
	const bool holds_secrets =
		setting->kind == SETTING_VARIABLES || text_equal(setting->name, "secret-from");

	switch (setting->kind) {
	case SETTING_FLAG:
		return *(const bool *)field ? json_true() : NULL;
	case SETTING_TEXT:
	case SETTING_NAME:
		return *(char *const *)field ? json_of_text(*(char *const *)field) : NULL;
	case SETTING_LIST:
	case SETTING_VARIABLES:
		return list->count ? json_of_list(list->items, holds_secrets) : NULL;
	default:
		return NULL; /* the numbers are all among the limits */
	}
}

static json_t *json_of_policy(const struct policy *policy)
{
	json_t *object = must_have(json_object());

	for (const struct setting *setting = policy_settings; setting->name; setting++) {
		json_t *value = json_of_setting(setting, policy);

		if (value)
			json_object_set_new(object, setting->name, value);
	}
	return object;
}

void audit_event_start(struct outcome *outcome, const struct policy *policy,
		       const struct setup *setup, char *const *command)
{
	if (!outcome->audit.is_open || outcome->audit.written > 0)
		return;

	json_t *image =
		setup && setup->resolved.image_digest
			? json_pack("{s:o, s:o}", "digest",
				    json_of_identifier(setup->resolved.image_digest), "key",
				    json_of_identifier(setup->resolved.image_key_fingerprint))
			: json_null();

	audit_write(&outcome->audit, "start",
		    json_pack("{s:s, s:o, s:o, s:o, s:o, s:o, s:o}", "cordon_version",
			      CORDON_VERSION, "command", json_of_list(command, false), "sandbox",
			      json_of_identifier(setup ? setup->sandbox.name : NULL), "target",
			      json_of_identifier(outcome->target), "policy", json_of_policy(policy),
			      "limits", json_of_limits(&outcome->limits, outcome->timeout), "image",
			      image));
}

static json_t *json_of_arguments(const char *bytes, size_t size, bool is_cut)
{
	json_t *list = must_have(json_array());

	for (size_t at = 0; at < size;) {
		scoped_free char *word = must_have(strndup(bytes + at, size - at));

		at += strlen(word) + 1;
		if (is_cut && at >= size)
			text_replace(&word, mask_cut_text(word));
		json_array_append_new(list, json_of_text(word));
	}
	return list;
}

void audit_event_exec(struct outcome *outcome, const struct supervisor_event *event,
		      struct wire_reader tail)
{
	const uint32_t parent = wire_get_u32(&tail);
	const char *script = wire_get_string(&tail);
	const struct sha256 *script_digest = wire_get_raw(&tail, sizeof(*script_digest));
	size_t size = 0;
	const char *arguments = wire_get_bytes(&tail, &size);

	if (tail.failed)
		return;

	const char *program = *script ? script : event->object;

	if (outcome->programs.count < MOST_PROGRAMS && !text_list_has(&outcome->programs, program))
		text_list_add(&outcome->programs, text_copy(program));
	audit_write(&outcome->audit, "exec",
		    json_pack("{s:i, s:I, s:o, s:s, s:o, s:o, s:b, s:b}", "pid", event->pid,
			      "parent", (json_int_t)parent, "path", json_of_text(event->object),
			      "sha256", sha256_format(&event->digest).text, "script",
			      *script ? json_pack("{s:o, s:s}", "path", json_of_text(script),
						  "sha256", sha256_format(script_digest).text)
				      : json_null(),
			      "arguments", json_of_arguments(arguments, size, event->code != 0),
			      "arguments_cut", event->code != 0, "dropped", !event->of_host));
}

void audit_event_fork(struct outcome *outcome, const struct supervisor_event *event)
{
	audit_write(&outcome->audit, "fork",
		    json_pack("{s:i, s:o}", "pid", event->pid, "parent",
			      event->code ? json_integer(event->code) : json_null()));
	facts_note_fork(&outcome->facts, &outcome->audit, event->pid);
}

void audit_event_end(struct outcome *outcome, const struct supervisor_event *event)
{
	const bool was_killed = WIFSIGNALED(event->code);

	audit_write(&outcome->audit, "end",
		    json_pack("{s:i, s:i}", "pid", event->pid, was_killed ? "signal" : "status",
			      was_killed ? WTERMSIG(event->code) : WEXITSTATUS(event->code)));
}

void audit_event_file(struct outcome *outcome, const struct supervisor_event *event,
		      struct wire_reader tail)
{
	static const char *const kinds[VFS_CHANGE_KINDS] = {
		[VFS_CREATED] = "created",     [VFS_WRITTEN] = "written",
		[VFS_REMOVED] = "removed",     [VFS_RENAMED] = "renamed",
		[VFS_EXCHANGED] = "exchanged", [VFS_ATTRIBUTES_SET] = "attributes",
	};
	const char *to = wire_get_string(&tail);

	if ((unsigned)event->code < VFS_CHANGE_KINDS)
		audit_write(&outcome->audit, "file",
			    json_pack("{s:i, s:s, s:o, s:o*}", "pid", event->pid, "change",
				      kinds[event->code], "path", json_of_text(event->object), "to",
				      *to ? json_of_text(to) : NULL));
}

void audit_event_exit(struct outcome *outcome)
{
	if (!outcome->audit.is_open)
		return;
	facts_finish(&outcome->facts, &outcome->audit);
	audit_write(&outcome->audit, "exit", report_ending(outcome));

	const int err = audit_close(&outcome->audit);

	if (err == 0)
		return;
	outcome->cause = CAUSE_FAILED;
	outcome->problem.text[0] = '\0';
	problem_set(&outcome->problem, err, "cannot write --audit: %s, which ends the run; %s",
		    err == -EFBIG && outcome->audit.written >> 30 ? "this run's lines passed 1 GiB"
								  : strerror(-err),
		    "choose a place with room for it");
	say("%s", outcome->problem.text);
}
