/* The line that names --root, for a run that lacks it. A run prints it once. */
#pragma once

#include "launcher/evidence/outcome.h"

/* `program` is one of protocol/root_programs.h, and has failed. */
void root_hint_tell(struct outcome *outcome, const char *program);

/* For a run that did not find some program. Many systems have no sudo that could have failed. */
void root_hint_check_command(struct outcome *outcome, char *const *command, bool is_root);
