#include "cli/outcome.h"

#include <string.h>
#include <sys/wait.h>

#include "base/escape.h"
#include "base/scoped.h"
#include "cli/explain.h"
#include "cli/say.h"
#include "cli/status.h"

enum {
	/* The supervisor has a cap of its own, but a guest may have broken the supervisor. */
	MOST_DENIALS = 1000
};

static char *copy_field(const char *field, size_t size)
{
	return must_have(strndup(field, size));
}

void outcome_deny(struct outcome *outcome, enum denied_action action, const char *program,
		  const char *object, const char *reason, const char *remedy)
{
	static const char *const verbs[] = {
		[DENIED_READ] = "read",		 [DENIED_RESOLVE] = "resolve",
		[DENIED_CONNECT] = "connect to", [DENIED_SEND] = "send to",
		[DENIED_REQUEST] = "request",	 [DENIED_EXECUTE] = "run",
		[DENIED_TRACE] = "trace",
	};

	if (outcome->denial_count == MOST_DENIALS)
		return;
	outcome->denials = must_have(
		reallocarray(outcome->denials, outcome->denial_count + 1, sizeof(struct denial)));
	outcome->denials[outcome->denial_count++] = (struct denial){
		action, text_copy(program), text_copy(object), *remedy ? text_copy(remedy) : NULL};
	say("denied: %s tried to %s '%s'%s%s%s%s", program, verbs[action], object,
	    *reason ? ", " : "", reason, *remedy ? "; allow it with " : "", remedy);
}

static void record_denial(struct outcome *outcome, const struct supervisor_event *event)
{
	scoped_free char *program = copy_field(event->program, sizeof(event->program));
	scoped_free char *object = copy_field(event->object, sizeof(event->object));
	scoped_free char *word = escape_shell_word(object);
	scoped_free char *remedy = text_format("--allow-read %s", word);

	outcome_deny(outcome, DENIED_READ, program, object, "", remedy);
}

static void say_no_tracing(const struct supervisor_event *event)
{
	scoped_free char *program = copy_field(event->program, sizeof(event->program));

	say("denied: %s tried to trace a process, but debuggers and tracers do not work inside; "
	    "run it outside cordon",
	    program);
}

static void record_not_started(struct outcome *outcome, const struct supervisor_event *event)
{
	outcome->cause = event->code == ENOENT ? CAUSE_NOT_FOUND : CAUSE_CANNOT_EXECUTE;
	outcome->exec_error = event->code;
	if (event->code == ENOENT && event->object[0])
		text_replace(&outcome->interpreter,
			     copy_field(event->object, sizeof(event->object)));
}

static void record_finished(struct outcome *outcome, const struct supervisor_event *event)
{
	outcome->finished = true;
	outcome->wait_status = event->code;
	outcome->target_changed = event->target_changed;
	if (outcome->cause == CAUSE_FAILED && !outcome->problem.text[0])
		outcome->cause = WIFSIGNALED(event->code) ? CAUSE_SIGNALED : CAUSE_EXITED;
}

static void record_failed(struct outcome *outcome, const struct supervisor_event *event)
{
	scoped_free char *object = copy_field(event->object, sizeof(event->object));

	outcome->cause = CAUSE_FAILED;
	explain_setup(event->step, event->code, object, &outcome->problem);
}

void outcome_record(struct outcome *outcome, const struct supervisor_event *event)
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
		record_denial(outcome, event);
		break;
	case EVENT_DENIED_TRACING:
		say_no_tracing(event);
		break;
	case EVENT_TAMPERED:
		say("ended the sandbox, because programs kept failing half-way through exec; "
		    "unless memory ran out, they were probing for the host's paths");
		break;
	case EVENT_FINISHED:
		record_finished(outcome, event);
		break;
	case EVENT_STOPPED:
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

int outcome_exit_status(const struct outcome *outcome)
{
	switch (outcome->cause) {
	case CAUSE_EXITED:
		return WEXITSTATUS(outcome->wait_status);
	case CAUSE_SIGNALED:
		return STATUS_SIGNAL_BASE + WTERMSIG(outcome->wait_status);
	case CAUSE_HANGUP:
		return STATUS_SIGNAL_BASE + SIGHUP;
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
	text_list_free(&outcome->hints);
	text_list_free(&outcome->hosts);
	free(outcome->interpreter);
	free(outcome->target);
	json_decref(outcome->changes);
	free(outcome->kept_name);
	free(outcome->kept_path);
}
