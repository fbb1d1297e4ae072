#include "launcher/evidence/outcome.h"

#include <string.h>
#include <sys/wait.h>

#include "base/scoped.h"
#include "cli/json.h"
#include "cli/say.h"
#include "cli/status.h"
#include "launcher/evidence/audit_events.h"
#include "launcher/evidence/denials.h"
#include "launcher/evidence/limit_text.h"
#include "launcher/host/explain.h"

void outcome_hit_limit(struct outcome *outcome, enum limit_kind kind, bool ended)
{
	if (kind <= LIMIT_NONE || kind >= LIMIT_KINDS ||
	    (ended ? outcome->cause == CAUSE_LIMIT : outcome->limits_hit & 1U << kind))
		return;

	scoped_free char *line = limit_describe(&outcome->limits, kind, ended);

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

static void record_miss(struct outcome *outcome, const struct supervisor_event *event)
{
	if (outcome->missed)
		json_array_append_new(outcome->missed,
				      json_pack("{s:o, s:b}", "path", json_of_text(event->object),
						"opened", event->code));
}

static void record_not_started(struct outcome *outcome, const struct supervisor_event *event)
{
	outcome->cause = event->code == ENOENT ? CAUSE_NOT_FOUND : CAUSE_CANNOT_EXECUTE;
	outcome->exec_error = event->code;
	if (event->code == ENOENT && event->object[0])
		text_replace(&outcome->interpreter, text_copy(event->object));
}

static void record_finished(struct outcome *outcome, const struct supervisor_event *event)
{
	outcome->finished = true;
	outcome->wait_status = event->code;
	outcome->target_changed = event->target_changed;
	outcome->usage.cpu_time = event->usage.cpu_time;
	outcome->usage.peak_memory = event->usage.peak_memory;
	outcome->denials_omitted += event->usage.denials_omitted;
	outcome_hit_limit(outcome, event->usage.ended_by, true);
	if (outcome->cause == CAUSE_FAILED && !outcome->problem.text[0])
		outcome->cause = WIFSIGNALED(event->code) ? CAUSE_SIGNALED : CAUSE_EXITED;
}

static void record_failed(struct outcome *outcome, const struct supervisor_event *event)
{
	outcome->cause = CAUSE_FAILED;
	explain_setup(event->step, event->code, event->object, &outcome->problem);
}

void outcome_record(struct outcome *outcome, const struct supervisor_event *event,
		    struct wire_reader tail)
{
	switch (event->kind) {
	case EVENT_READY:
		outcome->started = true;
		outcome->walls = event->walls;
		break;
	case EVENT_FAILED:
		record_failed(outcome, event);
		break;
	case EVENT_NOT_STARTED:
		record_not_started(outcome, event);
		break;
	case EVENT_DENIED_READ:
	case EVENT_DENIED_TRACING:
	case EVENT_DENIED_EXEC:
		denials_record(outcome, event, tail);
		break;
	case EVENT_SERVED_COPY:
		denials_note_copy(outcome, event);
		break;
	case EVENT_LIMIT:
		outcome_hit_limit(outcome, (enum limit_kind)event->code, false);
		break;
	case EVENT_EXECUTED:
		record_program(outcome, event, tail);
		break;
	case EVENT_CHANGED:
		record_change(outcome, event, tail);
		break;
	case EVENT_MISSED:
		record_miss(outcome, event);
		break;
	case EVENT_NOTICE:
		say("%s", event->object);
		break;
	case EVENT_TAMPERED:
		say("ended the sandbox, because programs kept failing half-way through exec; "
		    "unless memory ran out, they were probing for the host's paths");
		break;
	case EVENT_JOB_ENDED:
	case EVENT_FINISHED:
		record_finished(outcome, event);
		break;
	case EVENT_STOPPED:
	case EVENT_STARTED:
	case EVENT_TRACED:
	case EVENT_PROCESSES:
	case EVENT_COMMAND_ENDED:
		break;
	}
}

void outcome_record_loss(struct outcome *outcome, int wait_status)
{
	scoped_free char *fate =
		WIFSIGNALED(wait_status)
			? text_format("was killed by signal %d (%s)", WTERMSIG(wait_status),
				      strsignal(WTERMSIG(wait_status)))
			: text_format("exited with status %d", WEXITSTATUS(wait_status));

	outcome->cause = CAUSE_FAILED;
	problem_set(
		&outcome->problem, -ECHILD,
		"the supervisor %s, which ended the sandbox; unless somebody killed it or memory "
		"ran out, this is a bug in cordon",
		fate);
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
	json_decref(outcome->missed);
	free(outcome->interpreter);
	free(outcome->target);
	json_decref(outcome->changes);
	free(outcome->kept_name);
	free(outcome->kept_path);
}
