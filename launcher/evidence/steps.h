/* Each command's own result: the report's `steps`, and the audit log's `step`. */
#pragma once

#include "launcher/evidence/outcome.h"

enum step_kind {
	STEP_OF_RUN,
	STEP_OF_DETACH, /* the command of `run --detach` */
	STEP_OF_EXEC,
};

/* A command that has begun. Zeroed, it is none. */
struct step {
	json_t *fields; /* shared with the outcome's list */
	enum step_kind kind;
	uint64_t began;
	size_t denials_before;
};

#define scoped_step __attribute__((cleanup(step_free))) struct step

/* Takes over the steps of the report that is about to be replaced, if that is of the same job. */
void steps_continue_job(struct outcome *outcome);

struct step step_begin(struct outcome *outcome, enum step_kind kind, char *const *command);

/* `cause` is from report_cause(). The step's `fields` stay until step_free(). */
void step_end(struct outcome *outcome, const struct step *step, int exit_status, const char *cause);

/* Adds a line for each of the latest `most` commands that this run's sandbox was sent. */
void steps_describe_jobs(const struct outcome *outcome, size_t most, struct text_list *out);

void step_free(struct step *step);
