#include "launcher/evidence/supervisor_events.h"

#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/scoped.h"
#include "cli/json.h"
#include "cli/say.h"
#include "launcher/evidence/attempts.h"
#include "launcher/evidence/audit_events.h"
#include "launcher/evidence/core_files.h"
#include "launcher/evidence/denials.h"
#include "launcher/evidence/root_hint.h"
#include "launcher/host/explain.h"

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
	outcome_hit_limit(outcome, event->usage.ended_by, true);
	if (outcome->cause == CAUSE_FAILED && !outcome->problem.text[0])
		outcome->cause = WIFSIGNALED(event->code) ? CAUSE_SIGNALED : CAUSE_EXITED;
}

static void record_failed(struct outcome *outcome, const struct supervisor_event *event)
{
	outcome->cause = CAUSE_FAILED;
	explain_setup(event->step, event->code, event->object, &outcome->problem);
}

/* The supervisor has our hard limit, and spends two thirds of it on the two ends of each socket. */
static void say_out_of_sockets(int cap)
{
	struct rlimit files;

	if (cap != 0 || getrlimit(RLIMIT_NOFILE, &files) < 0)
		say("refused a socket: a sandbox can have %d at once", cap);
	else
		say("refused a socket: with a hard limit of %llu open files, cordon can keep %llu "
		    "that are not connected streams; raise it with 'ulimit -Hn' before you start "
		    "cordon",
		    (unsigned long long)files.rlim_max, (unsigned long long)files.rlim_max / 3);
}

void supervisor_events_record(struct outcome *outcome, const struct supervisor_event *event,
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
	case EVENT_DENIED_NAMESPACE:
	case EVENT_DENIED_EXEC:
		denials_record(outcome, event, tail);
		break;
	case EVENT_REFUSED_CALL:
		attempts_record_refusal(outcome, event);
		if (!profile_use_note_refusal(&outcome->calls, event))
			denials_note_refused_call(outcome, event);
		break;
	case EVENT_TRACED:
		profile_use_note_call(&outcome->calls, tail);
		break;
	case EVENT_OPENED_DECOY:
		attempts_record_opened_decoy(outcome, event);
		break;
	case EVENT_CRASHED:
		core_files_tell();
		break;
	case EVENT_LACKED_ROOT:
		root_hint_tell(outcome, event->program);
		break;
	case EVENT_FORKED:
		audit_event_fork(outcome, event);
		break;
	case EVENT_ENDED:
		audit_event_end(outcome, event);
		break;
	case EVENT_ATTEMPTED:
		attempts_record_path(outcome, event, tail);
		break;
	case EVENT_LISTENING:
		attempts_record_listening(outcome, event, tail);
		break;
	case EVENT_SERVED_COPY:
		denials_note_copy(outcome, event);
		break;
	case EVENT_LIMIT:
		outcome_hit_limit(outcome, (enum limit_kind)event->code, false);
		break;
	case EVENT_KILLED_FOR_MEMORY:
		outcome_note_killed(outcome, event);
		break;
	case EVENT_EXECUTED:
		audit_event_exec(outcome, event, tail);
		break;
	case EVENT_CHANGED:
		audit_event_file(outcome, event, tail);
		break;
	case EVENT_MISSED:
		record_miss(outcome, event);
		break;
	case EVENT_NOTICE:
		say("%s", event->object);
		break;
	case EVENT_OUT_OF_SOCKETS:
		say_out_of_sockets(event->code);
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
	case EVENT_PROCESSES:
	case EVENT_SHOWN:
	case EVENT_JOB_ACCOUNT:
	case EVENT_JOURNAL_GREW:
	case EVENT_COMMAND_ENDED:
		break;
	}
}

void supervisor_events_record_loss(struct outcome *outcome, int wait_status)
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
