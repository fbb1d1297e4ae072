/* What the supervisor reports, as the run's outcome, lines for the operator and audit events. */
#pragma once

#include "launcher/evidence/outcome.h"
#include "protocol/supervisor.h"

/* A cause that is already known, such as a time-out, stands when the command's end is recorded. */
void supervisor_events_record(struct outcome *outcome, const struct supervisor_event *event,
			      struct wire_reader tail);

/* For a supervisor that ended, with this wait status, without a last event. */
void supervisor_events_record_loss(struct outcome *outcome, int wait_status);
