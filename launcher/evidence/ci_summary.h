/* GitHub's job summary, which is Markdown. */
#pragma once

#include "launcher/evidence/outcome.h"

/* Appends to the summary, if the job has one. */
void ci_write_summary(const struct outcome *outcome, char *const *command);
