#include "launcher/evidence/outcome.h"

#include <sys/wait.h>

#include "base/deadline.h"
#include "base/scoped.h"
#include "cli/say.h"
#include "cli/status.h"
#include "launcher/evidence/limit_text.h"

enum {
	MOST_KILLS_TOLD = 100
};

void outcome_start_clock(struct outcome *outcome, uint64_t timeout)
{
	outcome->timeout = timeout;
	outcome->deadline = timeout ? clock_now() + timeout : 0;
}

void outcome_note_killed(struct outcome *outcome, const struct supervisor_event *event)
{
	scoped_free char *victim =
		event ? text_format("%s (process %d)", event->program, event->pid) : NULL;
	scoped_free char *line = limit_describe_kill(&outcome->limits, victim ?: "a process");

	outcome->limits_hit |= 1U << LIMIT_MEMORY;
	if (++outcome->killed_for_memory > MOST_KILLS_TOLD)
		return;
	audit_write(&outcome->audit, "limit",
		    json_pack("{s:s, s:s}", "limit", limit_name(LIMIT_MEMORY), "effect",
			      "killed_process"));
	say("%s%s", line,
	    outcome->killed_for_memory == MOST_KILLS_TOLD ? "; further ones go unsaid" : "");
}

static void lose_meter(struct outcome *outcome)
{
	outcome->cause = CAUSE_FAILED;
	problem_set(
		&outcome->problem, -ECHILD,
		"cordon-meter died or stalled, so the limits could not be kept and the sandbox "
		"was ended; unless somebody stopped it or the host is overloaded, this is a bug "
		"in cordon");
}

void outcome_hit_limit(struct outcome *outcome, enum limit_kind told, bool ended)
{
	const enum limit_kind kind = told == LIMIT_HOST_DISK ? LIMIT_DISK : told;

	if (kind == LIMIT_UNMETERED)
		lose_meter(outcome);
	if (kind <= LIMIT_NONE || kind >= LIMIT_KINDS ||
	    (ended ? outcome->cause == CAUSE_LIMIT : outcome->limits_hit & 1U << kind))
		return;

	scoped_free char *line = limit_describe(&outcome->limits, told, ended);

	outcome->limits_hit |= 1U << kind;
	if (ended) {
		outcome->cause = CAUSE_LIMIT;
		outcome->usage.ended_by = kind;
	}
	audit_write(&outcome->audit, "limit",
		    json_pack("{s:s, s:s}", "limit", limit_name(kind), "effect",
			      ended ? "killed" : "refused"));
	say("%s", line);
}

bool outcome_lose(struct outcome *outcome, const struct problem *problem)
{
	const int status = outcome_exit_status(outcome);

	/* SIGPIPE is how a command hears that its output can no longer be relayed. */
	if (status == 0 || status == STATUS_SIGNAL_BASE + SIGPIPE ||
	    outcome->cause == CAUSE_STOPPED) {
		outcome->cause = CAUSE_FAILED;
		if (!outcome->problem.text[0]) {
			outcome->problem = *problem;
			return true;
		}
	}
	say("%s", problem->text);
	return false;
}

int outcome_exit_status(const struct outcome *outcome)
{
	switch (outcome->cause) {
	case CAUSE_EXITED:
		return WEXITSTATUS(outcome->wait_status);
	case CAUSE_SIGNALED:
		return STATUS_SIGNAL_BASE + WTERMSIG(outcome->wait_status);
	case CAUSE_HANGUP:
		return STATUS_SIGNAL_BASE + SIGHUP;
	case CAUSE_LIMIT:
		return STATUS_SIGNAL_BASE + SIGKILL;
	case CAUSE_STOPPED:
		return STATUS_SIGNAL_BASE + outcome->stop_signal;
	case CAUSE_TIMEOUT:
		return STATUS_TIMEOUT;
	case CAUSE_NOT_FOUND:
		return STATUS_NOT_FOUND;
	case CAUSE_CANNOT_EXECUTE:
		return STATUS_CANNOT_EXECUTE;
	case CAUSE_FAILED:
	case CAUSE_UNFINISHED:
		break;
	}
	return STATUS_FAILED;
}

void outcome_free(struct outcome *outcome)
{
	for (size_t i = 0; i < outcome->denial_count; i++) {
		free(outcome->denials[i].program);
		free(outcome->denials[i].object);
		free(outcome->denials[i].remedy);
	}
	free(outcome->denials);
	text_list_free(&outcome->copies);
	text_list_free(&outcome->hints);
	text_list_free(&outcome->hosts);
	text_list_free(&outcome->programs);
	for (size_t i = 0; i < ARRAY_LENGTH(outcome->told_denials); i++)
		json_decref(outcome->told_denials[i]);
	json_decref(outcome->latest_denials);
	json_decref(outcome->missed);
	json_decref(outcome->steps);
	report_file_close(&outcome->report);
	free(outcome->refused_call);
	profile_use_free(&outcome->calls);
	facts_free(&outcome->facts);
	text_list_free(&outcome->decoy_reads);
	text_list_free(&outcome->decoy_sends);
	free(outcome->interpreter);
	free(outcome->target);
	json_decref(outcome->changes);
	free(outcome->kept_name);
	free(outcome->kept_path);
}
