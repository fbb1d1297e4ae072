#include "launcher/evidence/report.h"

#include <sys/wait.h>

#include "cli/json.h"
#include "cli/status.h"
#include "launcher/evidence/denials.h"
#include "launcher/evidence/limit_text.h"

json_t *json_of_walls(const struct sandbox_walls *walls)
{
	if (!walls)
		return json_null();
	return json_pack("{s:b, s:b, s:b, s:i}", "guest_filter", true, "supervisor_filter",
			 walls->supervisor_filter, "landlock", walls->landlock_abi > 0,
			 "landlock_abi", (int)walls->landlock_abi);
}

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
	[CAUSE_STOPPED] = "stopped",
	[CAUSE_UNFINISHED] = "unfinished",
};

const char *report_cause(const struct outcome *outcome)
{
	static const char *const limit_causes[LIMIT_KINDS] = {
		[LIMIT_CPU_TIME] = "cpu_time_limit", [LIMIT_MEMORY] = "memory_limit",
		[LIMIT_PIDS] = "pids_limit",	     [LIMIT_DISK] = "disk_limit",
		[LIMIT_INODES] = "inodes_limit",     [LIMIT_OUTPUT] = "output_limit",
	};

	return outcome->cause == CAUSE_LIMIT ? limit_causes[outcome->usage.ended_by]
					     : cause_names[outcome->cause];
}

static json_t *signal_of(const struct outcome *outcome)
{
	if (!outcome->finished || !WIFSIGNALED(outcome->wait_status))
		return json_null();
	return json_integer(WTERMSIG(outcome->wait_status));
}

static json_t *sandbox_of(const struct outcome *outcome)
{
	if (!outcome->kept_name)
		return json_null();
	return json_pack("{s:o, s:o}", "name", json_of_identifier(outcome->kept_name), "path",
			 json_of_identifier(outcome->kept_path));
}

static json_t *limits_hit_of(const struct outcome *outcome)
{
	json_t *list = json_array();

	if (outcome->cause == CAUSE_TIMEOUT)
		json_array_append_new(list, json_string("timeout"));
	for (enum limit_kind kind = LIMIT_NONE; kind < LIMIT_KINDS; kind++)
		if (outcome->limits_hit & 1U << kind)
			json_array_append_new(list, json_string(limit_name(kind)));
	return list;
}

static json_t *walls_of(const struct outcome *outcome)
{
	json_t *walls = json_of_walls(outcome->started ? &outcome->walls : NULL);

	if (outcome->started)
		json_object_set_new(walls, "cgroup", json_boolean(outcome->in_cgroup));
	return walls;
}

json_t *report_ending(const struct outcome *outcome)
{
	const char *error = outcome->problem.text[0] ? outcome->problem.text : NULL;
	bool change_known = outcome->finished || !outcome->started || outcome->changes;
	json_t *report = json_object();

	json_object_set_new(report, "exit_status", json_integer(outcome_exit_status(outcome)));
	json_object_set_new(report, "cause", json_string(report_cause(outcome)));
	json_object_set_new(report, "signal", signal_of(outcome));
	json_object_set_new(report, "error", json_of_text(error));
	json_object_set_new(report, "elapsed_seconds", json_real((double)outcome->elapsed / 1000));
	json_object_set_new(report, "cpu_seconds",
			    outcome->finished ? json_real((double)outcome->usage.cpu_time / 1000)
					      : json_null());
	json_object_set_new(report, "peak_memory_bytes",
			    outcome->finished ? json_integer((json_int_t)outcome->usage.peak_memory)
					      : json_null());
	json_object_set_new(report, "limits_hit", limits_hit_of(outcome));
	json_object_set_new(report, "walls", walls_of(outcome));
	json_object_set_new(report, "syscalls", json_of_profile_use(&outcome->calls));
	json_object_set_new(report, "denials_omitted",
			    json_integer((json_int_t)outcome->denials_omitted));
	json_object_set_new(report, "target_changed",
			    change_known ? json_boolean(outcome->target_changed) : json_null());
	json_object_set(report, "changes", outcome->changes ? outcome->changes : json_null());
	json_object_set_new(report, "sandbox", sandbox_of(outcome));
	return report;
}

static json_t *audit_of(const struct audit *audit)
{
	return audit->written == 0 ? json_null()
				   : json_pack("{s:I, s:s}", "lines", (json_int_t)audit->lines,
					       "hash", audit->last.text);
}

static json_t *mark_unfinished(json_t *report, const char *error)
{
	json_object_update_new(
		report, json_pack("{s:i, s:s, s:s, s:n}", "exit_status", STATUS_FAILED, "cause",
				  cause_names[CAUSE_UNFINISHED], "error", error, "target_changed"));
	return report;
}

json_t *report_unknown_ending(void)
{
	return mark_unfinished(report_ending(&(struct outcome){0}),
			       "cordon was killed, and the next run wrote this line");
}

static json_t *make_report(const struct outcome *outcome)
{
	json_t *report = json_pack("{s:i, s:s}", "version", REPORT_VERSION, "cordon_version",
				   CORDON_VERSION);

	json_object_update_new(report, report_ending(outcome));
	json_object_set_new(report, "target", json_of_identifier(outcome->target));
	json_object_set_new(report, "limits", json_of_limits(&outcome->limits, outcome->timeout));
	json_object_set_new(report, "denials", denials_as_json(outcome));
	json_object_set_new(report, "audit", audit_of(&outcome->audit));
	json_object_set_new(report, "job", json_of_identifier(outcome->job));
	json_object_set_new(report, "steps",
			    outcome->steps ? json_incref(outcome->steps) : json_array());
	json_object_set_new(report, "steps_omitted",
			    json_integer((json_int_t)outcome->steps_omitted));
	if (outcome->missed)
		json_object_set(report, "missed", outcome->missed);
	return report;
}

int report_write(const struct outcome *outcome)
{
	return outcome->report.is_open ? report_file_write(&outcome->report, make_report(outcome))
				       : 0;
}

/* A failure will repeat itself at the end, where it is reported. */
void report_write_unfinished(const struct outcome *outcome)
{
	if (outcome->report.is_rewritable)
		report_file_write(
			&outcome->report,
			mark_unfinished(make_report(outcome), "cordon still runs, or was killed"));
}
