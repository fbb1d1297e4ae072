/* What guests were refused: a line for the operator, one in the audit log, and an entry in the
 * report. */
#pragma once

#include "launcher/evidence/outcome.h"
#include "protocol/egress.h"

/*
 * Records and prints a denial. `reason`, a clause to follow the object, and `remedy` may be empty.
 */
void denials_add(struct outcome *outcome, enum denied_action action,
		 const struct egress_event *event);

/* Records and prints the denial that the supervisor reports in `event`. */
void denials_record(struct outcome *outcome, const struct supervisor_event *event,
		    struct wire_reader tail);

/* A copy that stands in for a secret file is no denial, but the operator has to know of it. */
void denials_note_copy(struct outcome *outcome, const struct supervisor_event *event);

json_t *denial_as_json(const struct denial *denial);
json_t *denials_as_json(const struct outcome *outcome);
/* Keeps a line about the latest such call, for the summary of a run that fails. */
void denials_note_refused_call(struct outcome *outcome, const struct supervisor_event *event);
