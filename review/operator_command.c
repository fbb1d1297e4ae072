#include "review/operator_command.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/path.h"
#include "base/scoped.h"
#include "cli/status.h"
#include "review/monitor.h"

static struct pager {
	const char *command;
	struct host_fd input;
	struct host_fd output;
	pid_t pid;
} pager;

/* `input` may be none. */
static int spawn_shell(char *const *words, struct host_fd input, pid_t *pid)
{
	posix_spawn_file_actions_t actions;

	posix_spawn_file_actions_init(&actions);

	int code = host_fd_valid(input)
			   ? posix_spawn_file_actions_adddup2(&actions, input.raw, STDIN_FILENO)
			   : 0;

	if (code == 0)
		code = posix_spawn(pid, "/bin/sh", &actions, NULL, words, environ);
	posix_spawn_file_actions_destroy(&actions);
	return -code;
}

static int await_status(pid_t pid)
{
	int status;

	if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
		return last_error();
	return WIFSIGNALED(status) ? STATUS_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
}

/* An absolute path cannot pass for an option. */
static bool lies_in_workspace(const char *path)
{
	scoped_free char *resolved = realpath(path, NULL);

	return resolved && text_equal(resolved, path) && path_below(path, monitor_workspace());
}

static int run(void *command, char *const *paths)
{
	scoped_list words = {0};
	pid_t pid = 0;

	text_list_add(&words, text_copy("sh"));
	text_list_add(&words, text_copy("-c"));
	text_list_add(&words, text_format("%s \"$@\"", (const char *)command));
	text_list_add(&words, text_copy(command));
	for (; *paths; paths++) {
		if (!lies_in_workspace(*paths))
			return -EPERM;
		text_list_add(&words, text_copy(*paths));
	}

	const int err = spawn_shell(words.items, HOST_FD_NONE, &pid);

	return err < 0 ? err : await_status(pid);
}

void operator_command_offer(const char *command)
{
	monitor_offer(run, (void *)command);
}

/* The command has the terminal, and decides for itself what Ctrl-C means. */
int operator_command_run(const char *command, char *const *paths)
{
	const sighandler_t interrupt = signal(SIGINT, SIG_IGN);
	const sighandler_t quit = signal(SIGQUIT, SIG_IGN);
	const int status = monitor_ask(run, (void *)command, paths);

	signal(SIGINT, interrupt);
	signal(SIGQUIT, quit);
	return status;
}

static int start_pager(UNUSED void *self, UNUSED char *const *words)
{
	scoped_fd input = host_fd_move(&pager.input);

	host_fd_close(&pager.output);
	setenv("LESS", "FRX", 0);
	return host_fd_valid(input)
		       ? spawn_shell((char *[]){"sh", "-c", (char *)pager.command, NULL}, input,
				     &pager.pid)
		       : -EALREADY;
}

static int await_pager(UNUSED void *self, UNUSED char *const *words)
{
	return pager.pid ? await_status(pager.pid) : -ECHILD;
}

void operator_pager_offer(const char *command)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return;
	pager = (struct pager){command, {ends[0]}, {ends[1]}, 0};
	monitor_offer(start_pager, NULL);
	monitor_offer(await_pager, NULL);
}

FILE *operator_pager_start(void)
{
	if (!pager.command || monitor_ask(start_pager, NULL, NULL) < 0)
		return NULL;
	host_fd_close(&pager.input);
	/* The pager has the terminal, and must be waited for however it ends. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGINT, SIG_IGN);
	return must_have(fdopen(host_fd_move(&pager.output).raw, "w"));
}

void operator_pager_finish(FILE *stream)
{
	(void)fclose(stream);
	monitor_ask(await_pager, NULL, NULL);
}
