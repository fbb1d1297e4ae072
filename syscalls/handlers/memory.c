/* The calls on memory that do not pass. */

#include "syscalls/handlers/handlers.h"

long sys_mmap(struct task *task, const struct mmap_args *args)
{
	vfs_note_mapping(&task->caller, args->fd.nr);
	return CALL_CONTINUE;
}
