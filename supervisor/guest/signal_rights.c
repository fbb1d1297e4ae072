#include "supervisor/guest/signal_rights.h"

#include <signal.h>
#include <unistd.h>

bool signal_is_allowed_to_all(const struct task *sender)
{
	return !vfs_users_can_change() || credentials_can(task_credentials(sender), CAP_KILL);
}

bool signal_is_allowed(const struct task *sender, pid_t id, int signal)
{
	scoped_task target = signal_is_allowed_to_all(sender) ? NULL : task_find(id);
	const struct id_set own = task_credentials(sender)->user;
	const struct id_set other = task_credentials(target)->user;

	return !target || target->pid == sender->pid || own.real == other.real ||
	       own.real == other.saved || own.effective == other.real ||
	       own.effective == other.saved ||
	       (signal == SIGCONT && getsid(id) == getsid(sender->tid));
}
