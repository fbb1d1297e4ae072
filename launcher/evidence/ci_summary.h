/* GitHub's job summary, which is Markdown. */
#pragma once

#include "launcher/evidence/outcome.h"

/* Appends to the summary, if the job has one. `log` is the closed audit log's path, or NULL. */
void ci_write_summary(const struct outcome *outcome, char *const *command, const char *log);
