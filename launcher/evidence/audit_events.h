/* The lines of the audit log that are about the run, its programs and its files. */
#pragma once

#include "launcher/evidence/outcome.h"
#include "launcher/setup/setup.h"

/* `setup` is NULL if there never was one. */
void record_start(struct outcome *outcome, const struct policy *policy, const struct setup *setup,
		  char *const *command);
void record_program(struct outcome *outcome, const struct supervisor_event *event,
		    struct wire_reader tail);
void record_change(struct outcome *outcome, const struct supervisor_event *event,
		   struct wire_reader tail);

/* The last line. Closes the log, and makes its failure the run's. */
void record_exit(struct outcome *outcome);
