#include "audit/pager.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/fd.h"

pid_t pager_start(void)
{
	char *command =
		getenv("PAGER")
			?: "if command -v less >/dev/null; then exec less -FX; else exec cat; fi";
	posix_spawn_file_actions_t actions;
	int ends[2];
	pid_t pager = 0;

	if (!*command || !isatty(STDOUT_FILENO) || pipe2(ends, O_CLOEXEC) < 0)
		return 0;

	scoped_fd theirs = {ends[0]};
	scoped_fd ours = {ends[1]};

	posix_spawn_file_actions_init(&actions);
	if (posix_spawn_file_actions_adddup2(&actions, theirs.raw, STDIN_FILENO) == 0 &&
	    posix_spawn(&pager, "/bin/sh", &actions, NULL, (char *[]){"sh", "-c", command, NULL},
			environ) == 0)
		dup2(ours.raw, STDOUT_FILENO);
	posix_spawn_file_actions_destroy(&actions);
	return pager;
}

void pager_finish(pid_t pager)
{
	if (pager == 0)
		return;
	signal(SIGINT, SIG_IGN); /* in a pager, that key only ends a search */
	close(STDOUT_FILENO);
	TEMP_FAILURE_RETRY(waitpid(pager, NULL, 0));
}
