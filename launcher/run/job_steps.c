#include "launcher/run/job_steps.h"

#include <signal.h>
#include <sys/wait.h>

#include "base/deadline.h"
#include "base/scoped.h"
#include "cli/status.h"
#include "launcher/evidence/denials.h"
#include "launcher/evidence/report.h"

struct job_step {
	uint32_t job;
	struct step step;
	bool awaits_client;
	uint64_t began; /* for denials_since() */
	bool has_ended;
	int exit_status;
	const char *cause; /* NULL until it is known; the first that is known stays */
};

static const char *name_of(enum cause cause)
{
	return report_cause(&(struct outcome){.cause = cause, .usage.ended_by = LIMIT_OUTPUT});
}

/* Why the whole sandbox is ending, or NULL. */
static const char *sandbox_cause(const struct outcome *outcome)
{
	return outcome->cause == CAUSE_STOPPED || outcome->cause == CAUSE_TIMEOUT ||
			       outcome->cause == CAUSE_LIMIT
		       ? report_cause(outcome)
		       : NULL;
}

static struct job_step *find(const struct job_steps *steps, uint32_t job)
{
	vector_for_each(each, &steps->open)
		if (each->job == job)
			return each;
	return NULL;
}

static void record(struct job_steps *steps, struct job_step *ended)
{
	step_end(steps->outcome, &ended->step, ended->exit_status, ended->cause);
	if (ended->step.kind == STEP_OF_DETACH)
		detached_output_note_step(steps->output, ended->step.fields);
	step_free(&ended->step);
	vector_remove(&steps->open, ended);
}

void job_steps_begin(struct job_steps *steps, uint32_t job, enum step_kind kind,
		     char *const *command, bool awaits_client)
{
	const struct step step = step_begin(steps->outcome, kind, command);

	vector_push(&steps->open,
		    (struct job_step){job, step, awaits_client,
				      .began = awaits_client ? denials_begin_command(steps->outcome)
							     : 0});
	must_have(steps->open.failed ? NULL : steps);
	if (kind == STEP_OF_DETACH)
		detached_output_note_step(steps->output, step.fields);
}

void job_steps_hear(struct job_steps *steps, const struct supervisor_event *event)
{
	struct job_step *job = find(steps, event->job);

	if (job && event->kind == EVENT_NOT_STARTED)
		job->cause =
			name_of(event->code == ENOENT ? CAUSE_NOT_FOUND : CAUSE_CANNOT_EXECUTE);
	if (!job || event->kind != EVENT_JOB_ENDED)
		return;

	const bool is_signaled = WIFSIGNALED(event->code);

	job->has_ended = true;
	job->exit_status =
		is_signaled ? STATUS_SIGNAL_BASE + WTERMSIG(event->code) : WEXITSTATUS(event->code);
	if (!job->cause)
		job->cause = sandbox_cause(steps->outcome);
	if (!job->cause)
		job->cause = name_of(is_signaled ? CAUSE_SIGNALED : CAUSE_EXITED);
	if (!job->awaits_client)
		record(steps, job);
}

/* The supervisor keeps the clock, and may end a job before the launcher has seen the time. */
static const char *coming_cause(const struct outcome *outcome)
{
	const bool is_due = outcome->deadline && clock_now() >= outcome->deadline;

	return sandbox_cause(outcome) ?: is_due ? name_of(CAUSE_TIMEOUT) : NULL;
}

char *job_steps_account(const struct job_steps *steps, uint32_t job)
{
	const struct job_step *open = find(steps, job);
	const struct outcome *outcome = steps->outcome;

	if (!open || !open->awaits_client)
		return NULL;

	size_t omitted = 0;
	json_t *denials = denials_since(outcome, open->began, EVENT_TAIL_LIMIT / 2, &omitted);
	json_auto_t *account =
		json_pack("{s:s?, s:o, s:I}", "sandbox_cause", coming_cause(outcome), "denials",
			  denials, "denials_omitted", (json_int_t)omitted);

	return must_have(json_dumps(account, JSON_COMPACT));
}

void job_steps_client_left(struct job_steps *steps, uint32_t job,
			   const struct control_last_message *last)
{
	struct job_step *left = find(steps, job);

	if (!left)
		return;
	left->awaits_client = false;
	if (last->printed_too_much) {
		left->cause = name_of(CAUSE_LIMIT);
		left->exit_status = STATUS_SIGNAL_BASE + SIGKILL;
	} else if (last->timed_out) {
		left->cause = name_of(CAUSE_TIMEOUT);
		left->exit_status = STATUS_TIMEOUT;
	} else if (last->stop_signal) {
		left->cause = name_of(CAUSE_STOPPED);
		left->exit_status = STATUS_SIGNAL_BASE + last->stop_signal;
	} else if (last->has_failed) {
		left->cause = name_of(CAUSE_FAILED);
		left->exit_status = STATUS_FAILED;
	}
	if (left->has_ended)
		record(steps, left);
}

void job_steps_finish(struct job_steps *steps)
{
	while (steps->open.count > 0) {
		struct job_step *job = &steps->open.items[0];

		if (!job->has_ended) {
			job->exit_status = STATUS_SIGNAL_BASE + SIGKILL;
			job->cause = sandbox_cause(steps->outcome);
		}
		if (!job->cause)
			job->cause =
				name_of(steps->outcome->finished ? CAUSE_STOPPED : CAUSE_FAILED);
		record(steps, job);
	}
	vector_clear(&steps->open);
}
