/* read(2) and write(2) on the trapped numbers of protocol/loader.h. */
#include "supervisor/ptrace/emulate.h"
#include "syscalls/handlers/handlers.h"

long sys_read(struct task *task, const struct read_args *args)
{
	if (vfs_inotify_has_events(&task->caller, args->fd.nr))
		return emulate(task, CALL_CONTINUE);
	if (args->size == 0)
		return CALL_CONTINUE;

	const long result = sys_recvfrom(
		task, &(struct recvfrom_args){args->fd, args->buffer, args->size, .flags = 0});

	return result == -ENOTSOCK ? CALL_CONTINUE : result;
}

long sys_write(struct task *task, const struct write_args *args)
{
	const long result = sys_sendto(
		task, &(struct sendto_args){args->fd, args->buffer, args->size, .flags = 0});

	return result == -ENOTSOCK ? CALL_CONTINUE : result;
}
