#include "supervisor/init/commands.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "protocol/flat.h"
#include "protocol/job.h"
#include "protocol/plan.h"

volatile uint32_t init_job_in_hand;

/* posix_spawn(3) left the C library's own two signals ignored, and sigaction(2) refuses them. */
static void restore_reserved_signals(void)
{
	const uint64_t by_default[4] = {0};

	for (int signal = __SIGRTMIN; signal < SIGRTMIN; signal++)
		syscall(SYS_rt_sigaction, signal, by_default, NULL, sizeof(uint64_t));
}

/* The tracer takes an exit before the exec for a failure, and its status for the errno. */
static _Noreturn void become_command(const struct init_setup *setup, char *const *argv,
				     struct host_fd terminal)
{
	sigset_t none;

	if (setpgid(0, 0) < 0 || (host_fd_valid(terminal) && tcsetpgrp(terminal.raw, getpid()) < 0))
		_exit(errno);
	signal(SIGCHLD, setup->inheritance.ignores_children ? SIG_IGN : SIG_DFL);
	restore_reserved_signals();
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	execvp(argv[0], argv);
	_exit(errno);
}

/* Returns the arguments, or NULL with errno set. */
static char *const *adopt_description(struct host_fd description)
{
	void *root = NULL;

	errno = -flat_read(description, sizeof(struct job_command), &root);
	if (!root)
		return NULL;

	const struct job_command *command = root;

	for (char *const *variable = command->variables; *variable; variable++)
		putenv(*variable);
	if (command->directory[0] && chdir(command->directory) < 0) {
		errno = errno == ENOENT ? ENOTDIR : errno;
		return NULL;
	}
	return command->argv;
}

/*
 * A job has a session of its own, for its own terminal. When a session's leader ends, the
 * foreground group is hung up on. This leader takes the foreground back first, so that a server
 * lives on.
 */
static _Noreturn void lead_job(const struct init_setup *setup, const struct passed_fds *fds)
{
	const struct host_fd terminal =
		fds->count == JOB_FD_COUNT ? fds->items[JOB_TERMINAL_FD] : HOST_FD_NONE;
	char *const *argv = adopt_description(fds->items[JOB_DESCRIPTION_FD]);

	if (!argv || setsid() < 0 ||
	    (host_fd_valid(terminal) && ioctl(terminal.raw, TIOCSCTTY, 0) < 0))
		_exit(errno);
	for (int number = 0; number <= STDERR_FILENO; number++)
		dup2(fds->items[JOB_FIRST_STREAM_FD + number].raw, number);

	const pid_t command = fork();

	if (command == 0)
		become_command(setup, argv, terminal);
	if (command < 0)
		_exit(errno);
	while (wait(NULL) > 0 || errno == EINTR)
		continue;
	if (host_fd_valid(terminal))
		tcsetpgrp(terminal.raw, getpid());
	_exit(0);
}

/* Returns false once the supervisor has gone. */
static bool take_job(const struct init_setup *setup, struct host_fd channel)
{
	scoped_passed_fds fds = {0};
	struct init_job job;

	/* A wait in recvmsg(2) would cost every sandbox a trip to the supervisor. */
	if (ppoll(&(struct pollfd){.fd = channel.raw, .events = POLLIN}, 1, NULL, NULL) < 0)
		return errno == EINTR;
	if (seqpacket_receive(channel, &job, sizeof(job), &fds, 0) != sizeof(job))
		return false;
	init_job_in_hand = job.id;

	const pid_t leader = fds.count >= JOB_TERMINAL_FD ? fork() : -1;

	if (leader == 0) {
		host_fd_close(&channel);
		lead_job(setup, &fds);
	}
	return leader > 0 || host_fd_write_all(channel, &job, sizeof(job)) == 0;
}

void init_run_commands(const struct init_setup *setup, struct host_fd channel)
{
	const struct sandbox_plan *plan = setup->plan;

	environ = (char **)plan->envp;
	signal(SIGCHLD, SIG_IGN); /* the kernel then does the reaping */

	const pid_t command = plan->argv[0] ? fork() : 1;

	if (command == 0)
		become_command(setup, plan->argv, plan->terminal);
	while (command > 0 && take_job(setup, channel))
		continue;
	_exit(1);
}
