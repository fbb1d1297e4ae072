/* The file of `cordon exec --report`, which docs/sessions.md describes. */
#pragma once

#include "launcher/evidence/outcome.h"

/* Starts zeroed. */
struct exec_report {
	struct report_file file;
	char *account; /* the launcher's, as in EVENT_JOB_ACCOUNT; or NULL */
	json_t *messages;
};

/* From now on, cordon's lines are noted for the report. */
int exec_report_open(struct exec_report *report, const char *path, struct problem *problem);

/* Does nothing if it is not open. */
int exec_report_write(const struct exec_report *report, const struct outcome *outcome);

void exec_report_close(struct exec_report *report);
