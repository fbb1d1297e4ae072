/* What guests were refused: a line for the operator, one in the audit log, and an entry in the
 * report. */
#pragma once

#include "cli/outcome.h"

/* For the supervisor's events. outcome_deny() is for the others. */
void denials_record(struct outcome *outcome, const struct supervisor_event *event,
		    struct wire_reader tail);

json_t *denials_as_json(const struct outcome *outcome);
