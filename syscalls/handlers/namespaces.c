/* Namespaces are always refused. The calls come here only so that the operator hears of them. */
#include "supervisor/observe/evidence.h"
#include "syscalls/handlers/handlers.h"

long refuse_namespace(struct task *task)
{
	evidence_deny(task, &(struct supervisor_event){.kind = EVENT_DENIED_NAMESPACE});
	return -EPERM;
}

long sys_unshare(struct task *task, UNUSED const struct unshare_args *args)
{
	return refuse_namespace(task);
}

long sys_setns(struct task *task, UNUSED const struct setns_args *args)
{
	return refuse_namespace(task);
}
