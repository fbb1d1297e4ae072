/* What guests were refused: a line for the operator, one in the audit log, and an entry in the
 * report. */
#pragma once

#include "launcher/evidence/outcome.h"

/* For the supervisor's events. outcome_deny() is for the others. */
/* A copy that stands in for a secret file is no denial, but the operator has to know of it. */
void denials_note_copy(struct outcome *outcome, const struct supervisor_event *event);

void denials_record(struct outcome *outcome, const struct supervisor_event *event,
		    struct wire_reader tail);

json_t *denials_as_json(const struct outcome *outcome);
