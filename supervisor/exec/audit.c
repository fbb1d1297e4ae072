#include "supervisor/exec/audit.h"

#include <stdio.h>
#include <sys/param.h>

#include "base/proc_stat.h"

enum {
	ARGUMENT_BYTES = 64 << 10
};

void exec_audit(struct task *task, const struct hashed_program *program,
		const struct hashed_program *script)
{
	if (!supervisor.plan->audits)
		return;

	scoped_free char *arguments = NULL;
	scoped_free char *status = NULL;
	scoped_writer tail = {0};
	const int size = task_read_proc(task, "cmdline", &arguments);
	struct supervisor_event event = {.kind = EVENT_EXECUTED,
					 .code = size < 0 || size > ARGUMENT_BYTES,
					 .pid = task->pid,
					 .digest = program->answer.digest,
					 .of_host =
						 program->of_host && (!script || script->of_host)};

	snprintf(event.object, sizeof(event.object), "%s", program->path);
	wire_put_u32(&tail, task_read_proc(task, "stat", &status) < 0
				    ? 0
				    : (uint32_t)proc_stat_number(status, PROC_STAT_PARENT));
	wire_put_string(&tail, script ? script->path : "");
	wire_put_raw(&tail, &(script ?: program)->answer.digest, sizeof(struct sha256));
	wire_put_bytes(&tail, size < 0 ? "" : arguments, (size_t)MIN(MAX(size, 0), ARGUMENT_BYTES));
	launcher_send(&event, &tail);
}
