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

/* Records a denial that the supervisor has sent, and prints it unless it is a repeat. */
void denials_record(struct outcome *outcome, const struct supervisor_event *sent,
		    struct wire_reader tail);

/* A copy that stands in for a secret file is no denial, but the operator has to know of it. */
void denials_note_copy(struct outcome *outcome, const struct supervisor_event *event);

/* A command's own report also has the denials that are no news. Returns the present moment. */
uint64_t denials_begin_command(struct outcome *outcome);
/* Those that came after such a moment, each once. Counts those that take more than `room` bytes. */
json_t *denials_since(const struct outcome *outcome, uint64_t moment, size_t room, size_t *omitted);

json_t *denials_as_json(const struct outcome *outcome);
/* Keeps a line about the latest such call, for the summary of a run that fails. */
void denials_note_refused_call(struct outcome *outcome, const struct supervisor_event *event);
