#include "mcp/sandbox/child.h"

#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/status.h"

/* The server blocks the signals that end it, and a child must not inherit that. */
static int spawn(char *const *argv, const struct host_fd streams[3], pid_t *pid)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t none;
	int code = 0;

	sigemptyset(&none);
	posix_spawn_file_actions_init(&actions);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	for (int number = 0; number < 3 && code == 0; number++)
		code = posix_spawn_file_actions_adddup2(&actions, streams[number].raw, number);
	if (code == 0)
		code = posix_spawn(pid, "/proc/self/exe", &actions, &attributes, argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return -code;
}

int child_start(struct child *child, char *const *argv, struct wire_reader input)
{
	scoped_fd its_input = HOST_FD_NONE;
	scoped_fd its_output = HOST_FD_NONE;
	scoped_fd its_errors = HOST_FD_NONE;
	int err = host_fd_sealed("cordon-input", 0, input.next, input.left, &its_input);

	if (err == 0)
		err = capture_open(&child->output, &its_output);
	if (err == 0)
		err = capture_open(&child->errors, &its_errors);
	return err < 0 ? err
		       : spawn(argv, (struct host_fd[]){its_input, its_output, its_errors},
			       &child->pid);
}

void child_watch(const struct child *child, struct watches *watches)
{
	watches_add(watches, child->output.pipe, POLLIN);
	watches_add(watches, child->errors.pipe, POLLIN);
}

static void reap(struct child *child)
{
	int status = 0;

	TEMP_FAILURE_RETRY(waitpid(child->pid, &status, 0));
	child->pid = 0;
	child->status =
		WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_SIGNAL_BASE + WTERMSIG(status);
}

/* No guest holds the pipes, so they end when the child does. */
void child_advance(struct child *child)
{
	capture_read(&child->output);
	capture_read(&child->errors);
	if (child->pid && !host_fd_valid(child->output.pipe) && !host_fd_valid(child->errors.pipe))
		reap(child);
}

void child_free(struct child *child)
{
	if (child->pid && kill(child->pid, SIGKILL) == 0)
		reap(child);
	capture_free(&child->output);
	capture_free(&child->errors);
}
