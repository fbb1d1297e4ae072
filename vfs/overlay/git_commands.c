#include "vfs/overlay/git_commands.h"

/* With more at once, one that is not noted is most likely the child of one that is. */
static _Atomic pid_t commands[16];

static bool is_writing_git(pid_t tid)
{
	return tid && vfs.guests.git_role(tid) == VFS_GIT;
}

void git_commands_note(pid_t tid)
{
	if (!is_writing_git(tid))
		return;
	for (size_t i = 0; i < ARRAY_LENGTH(commands); i++) {
		if (commands[i] == tid)
			return;
	}
	for (size_t i = 0; i < ARRAY_LENGTH(commands); i++) {
		pid_t former = commands[i];

		if (!is_writing_git(former) &&
		    atomic_compare_exchange_strong(&commands[i], &former, tid))
			return;
	}
}

bool git_commands_are_running(void)
{
	for (size_t i = 0; i < ARRAY_LENGTH(commands); i++) {
		if (is_writing_git(commands[i]))
			return true;
	}
	return false;
}
