#pragma once

#include "supervisor/exec/rules.h"

/* Tells the audit log that the task now runs this. `script` may be NULL. */
void exec_audit(struct task *task, const struct hashed_program *program,
		const struct hashed_program *script);
