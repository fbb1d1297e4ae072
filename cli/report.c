#include "cli/report.h"

#include <sys/wait.h>

#include "cli/json.h"

enum {
	REPORT_VERSION = 1
};

static const char *const cause_names[] = {
	[CAUSE_FAILED] = "cordon_failed",
	[CAUSE_EXITED] = "exited",
	[CAUSE_SIGNALED] = "signaled",
	[CAUSE_TIMEOUT] = "timeout",
	[CAUSE_HANGUP] = "hangup",
	[CAUSE_NOT_FOUND] = "not_found",
	[CAUSE_CANNOT_EXECUTE] = "cannot_execute",
};

static const char *const action_names[] = {
	[DENIED_READ] = "read",	  [DENIED_RESOLVE] = "resolve", [DENIED_CONNECT] = "connect",
	[DENIED_SEND] = "send",	  [DENIED_REQUEST] = "request", [DENIED_EXECUTE] = "execute",
	[DENIED_TRACE] = "trace",
};

static json_t *signal_of(const struct outcome *outcome)
{
	if (!outcome->finished || !WIFSIGNALED(outcome->wait_status))
		return json_null();
	return json_integer(WTERMSIG(outcome->wait_status));
}

static json_t *denials_of(const struct outcome *outcome)
{
	json_t *list = json_array();

	for (size_t i = 0; i < outcome->denial_count; i++) {
		const struct denial *denial = &outcome->denials[i];

		json_array_append_new(list, json_pack("{s:s, s:o, s:o, s:o}", "action",
						      action_names[denial->action], "program",
						      json_of_text(denial->program), "object",
						      json_of_text(denial->object), "remedy",
						      json_of_text(denial->remedy)));
	}
	return list;
}

static json_t *sandbox_of(const struct outcome *outcome)
{
	if (!outcome->kept_name)
		return json_null();
	return json_pack("{s:o, s:o}", "name", json_of_text(outcome->kept_name), "path",
			 json_of_text(outcome->kept_path));
}

int report_write(struct host_fd file, const struct outcome *outcome)
{
	const char *error = outcome->problem.text[0] ? outcome->problem.text : NULL;
	bool change_known = outcome->finished || !outcome->started || outcome->changes;
	json_t *report = json_object();

	json_object_set_new(report, "version", json_integer(REPORT_VERSION));
	json_object_set_new(report, "cordon_version", json_string(CORDON_VERSION));
	json_object_set_new(report, "exit_status", json_integer(outcome_exit_status(outcome)));
	json_object_set_new(report, "cause", json_string(cause_names[outcome->cause]));
	json_object_set_new(report, "signal", signal_of(outcome));
	json_object_set_new(report, "error", json_of_text(error));
	json_object_set_new(report, "elapsed_seconds", json_real((double)outcome->elapsed / 1000));
	json_object_set_new(report, "walls",
			    json_of_walls(outcome->started ? &outcome->walls : NULL));
	json_object_set_new(report, "denials", denials_of(outcome));
	json_object_set_new(report, "target", json_of_text(outcome->target));
	json_object_set_new(report, "target_changed",
			    change_known ? json_boolean(outcome->target_changed) : json_null());
	json_object_set(report, "changes", outcome->changes ? outcome->changes : json_null());
	json_object_set_new(report, "sandbox", sandbox_of(outcome));
	return json_write(file, report);
}
