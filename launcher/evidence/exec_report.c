#include "launcher/evidence/exec_report.h"

#include "base/scoped.h"
#include "cli/json.h"
#include "cli/say.h"
#include "launcher/evidence/report.h"

enum {
	REPORT_VERSION = 1,
	MOST_MESSAGES = 100,
};

/* The latest are kept, since the last one says why a command was ended. */
static void note_message(void *messages, const char *line)
{
	if (json_array_size(messages) == MOST_MESSAGES)
		json_array_remove(messages, 0);
	json_array_append_new(messages, json_of_identifier(line));
}

int exec_report_open(struct exec_report *report, const char *path, struct problem *problem)
{
	report->messages = must_have(json_array());
	say_also_to((struct say_listener){note_message, report->messages});

	const int err = report_file_open(&report->file, path, problem);

	/* An earlier command's report must not pass for that of one which is killed. */
	if (err == 0 && report->file.is_rewritable)
		exec_report_write(report, &(struct outcome){.cause = CAUSE_UNFINISHED});
	return err;
}

/* A command that went down with its sandbox has the sandbox's cause, as its step does. */
static void add_account(json_t *fields, const char *text, const struct outcome *outcome)
{
	json_auto_t *account = text ? json_loads(text, 0, NULL) : NULL;
	json_t *sandbox_cause = json_object_get(account, "sandbox_cause");

	if (account)
		json_object_update_existing(fields, account);
	if (json_is_string(sandbox_cause) &&
	    (outcome->cause == CAUSE_SIGNALED || !outcome->finished))
		json_object_set(fields, "cause", sandbox_cause);
}

int exec_report_write(const struct exec_report *report, const struct outcome *outcome)
{
	if (!report->file.is_open)
		return 0;

	json_auto_t *ending = report_ending(outcome);
	json_t *fields = must_have(
		json_pack("{s:i, s:s, s:n, s:n, s:n, s:n, s:n, s:n, s:[], s:i, s:O}", "version",
			  REPORT_VERSION, "cordon_version", CORDON_VERSION, "exit_status", "cause",
			  "signal", "error", "elapsed_seconds", "sandbox_cause", "denials",
			  "denials_omitted", 0, "messages", report->messages));

	json_object_update_existing(fields, ending);
	add_account(fields, report->account, outcome);
	return report_file_write(&report->file, fields);
}

void exec_report_close(struct exec_report *report)
{
	say_also_to((struct say_listener){0});
	report_file_close(&report->file);
	json_decref(report->messages);
	free(report->account);
	*report = (struct exec_report){0};
}
