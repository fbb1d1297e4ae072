/* The lines of the audit log that are about the run, its programs and its files. */
#pragma once

#include "launcher/evidence/outcome.h"

struct policy;
struct setup;

/* `setup` is NULL if there never was one. */
void audit_event_start(struct outcome *outcome, const struct policy *policy,
		       const struct setup *setup, char *const *command);
void audit_event_exec(struct outcome *outcome, const struct supervisor_event *event,
		      struct wire_reader tail);
void audit_event_fork(struct outcome *outcome, const struct supervisor_event *event);
void audit_event_end(struct outcome *outcome, const struct supervisor_event *event);
void audit_event_file(struct outcome *outcome, const struct supervisor_event *event,
		      struct wire_reader tail);

/* The last line. Closes the log, and makes its failure the run's. */
void audit_event_exit(struct outcome *outcome);
