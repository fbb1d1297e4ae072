/* What --ci does around a run. policy/ci_preset.h has its settings. */
#pragma once

#include "launcher/evidence/outcome.h"
#include "launcher/setup/setup.h"

/* Names an audit log and a report, where the operator has not. */
int ci_place_evidence(struct policy *policy, struct problem *problem);

/* Appends to GitHub's job summary, if there is one. */
void ci_write_summary(const struct outcome *outcome, char *const *command);
