/* The lines of the audit log that are about what a guest went for. */
#pragma once

#include "launcher/evidence/outcome.h"
#include "protocol/egress.h"

/* Each takes the supervisor's event of that name. */
void attempts_record_path(struct outcome *outcome, const struct supervisor_event *event,
			  struct wire_reader tail);
void attempts_record_listening(struct outcome *outcome, const struct supervisor_event *event,
			       struct wire_reader tail);
void attempts_record_refusal(struct outcome *outcome, const struct supervisor_event *event);

/* These print a line too. */
void attempts_record_unreached(struct outcome *outcome, const struct egress_event *event);
void attempts_record_opened_decoy(struct outcome *outcome, const struct supervisor_event *event);
void attempts_record_sent_decoy(struct outcome *outcome, const struct egress_event *event);
