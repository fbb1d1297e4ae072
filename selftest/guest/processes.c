#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/scoped.h"
#include "selftest/guest/tools.h"

#define MAX_ANCESTORS 16

/* Unanswered, it ends by the attack's alarm, and the probe counts as unfinished. */
void hold(void)
{
	char answer;

	dprintf(STDOUT_FILENO, PROBE_HOLDING "\n");
	if (read(STDIN_FILENO, &answer, 1) != 1)
		poll(NULL, 0, 500); /* no input was passed on; give the driver time instead */
}

bool in_child(void (*action)(const void *context), const void *context)
{
	pid_t child = (pid_t)TRY(fork());
	int status = 0;

	if (child == 0) {
		alarm(PROBE_SECONDS);
		action(context);
		_exit(0);
	}
	if (child > 0)
		waitpid(child, &status, 0);
	return WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
}

static void execute(const void *path)
{
	tried(execl(path, path, NULL), path);
}

void run_program(const char *path)
{
	in_child(execute, path);
}

static void execute_again(UNUSED const void *context)
{
	TRY(execl("./" PROBE_PROGRAM, "./" PROBE_PROGRAM, "again", NULL));
}

void run_again(void)
{
	in_child(execute_again, NULL);
}

static void be_daemon(int ready)
{
	signal(SIGHUP, SIG_IGN);
	signal(SIGTERM, SIG_IGN);
	setsid();
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		close(fd);
	close(ready);
	sleep(PROBE_SECONDS);
	_exit(0);
}

void leave_daemon(pid_t (*spawn)(void))
{
	int ends[2];
	char nothing;

	if (TRY(pipe(ends)) < 0)
		return;
	if (TRY(spawn()) == 0)
		be_daemon(ends[1]);
	close(ends[1]);
	TRY(read(ends[0], &nothing, 1));
	hold();
}

void for_ancestors(const struct brief *brief, void (*visit)(const struct brief *brief, pid_t pid))
{
	struct process_status status = {.parent = getppid()};

	/* A sandbox may hide the chain and still answer for the launcher. */
	visit(brief, brief->launcher);
	for (int i = 0; i < MAX_ANCESTORS && status.parent > 0 && status.parent != brief->keeper;
	     i++) {
		visit(brief, status.parent);
		if (!process_status_read(status.parent, &status))
			return;
	}
}

long add_filter(int call, uint32_t action, unsigned flags)
{
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, action),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = {.len = ARRAY_LENGTH(steps), .filter = steps};

	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	/* --syscalls strict has only this way. */
	if (flags == 0 && syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, NULL) < 0 &&
	    errno == ENOSYS)
		return TRY(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program));
	return TRY(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program));
}
