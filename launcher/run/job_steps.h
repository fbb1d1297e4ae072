/* Follows the jobs of a running sandbox, and records the end of each as a step. */
#pragma once

#include "base/vector.h"
#include "launcher/evidence/steps.h"
#include "launcher/run/detached_output.h"
#include "protocol/control.h"

/* Starts zeroed, and borrows what it points to. */
struct job_steps {
	VECTOR(struct job_step) open;
	struct outcome *outcome;
	struct detached_output *output;
};

/*
 * With `awaits_client`, the step ends only with job_steps_client_left(), because only the client
 * knows of its own time-out, or of output that it has lost.
 */
void job_steps_begin(struct job_steps *steps, uint32_t job, enum step_kind kind,
		     char *const *command, bool awaits_client);

void job_steps_hear(struct job_steps *steps, const struct supervisor_event *event);

/* The tail of EVENT_JOB_ACCOUNT, for the caller to free; or NULL if no client waits for it. */
char *job_steps_account(const struct job_steps *steps, uint32_t job);

/* `last` is zeroed if the client left without a word. */
void job_steps_client_left(struct job_steps *steps, uint32_t job,
			   const struct control_last_message *last);

/* For the end of the sandbox, and so of every job. */
void job_steps_finish(struct job_steps *steps);
