#include "audit/confinement.h"

#include <fcntl.h>
#include <jansson.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "arch/syscalls.h"
#include "base/call_filter.h"
#include "base/confine.h"
#include "base/scoped.h"
#include "cli/helper.h"
#include "cli/say.h"
#include "cli/status.h"

/* It can open nothing, start nothing, signal nobody, and make no ioctl on a terminal. */
static const struct allowed_call allowed[] = {
	ALLOW_CALL(brk),
	ALLOW_CALL(mmap),
	ALLOW_CALL(munmap),
	ALLOW_CALL(mremap),
	ALLOW_CALL(read),
	ALLOW_CALL(write),
	ALLOW_CALL(ftruncate),
	ALLOW_CALL(libc_poll),
	ALLOW_CALL(futex),
	ALLOW_CALL(getrandom),
	ALLOW_CALL(exit_group),
	ALLOW_CALL_IF(sendto, 4, 0),	  /* say() tries this first, and it may name no address */
	ALLOW_CALL_IF(fcntl, 1, F_GETFL), /* for fdopen(3) */
};

static int confine(pid_t parent)
{
	json_object_seed(0); /* it reads /dev/urandom */
	close(STDIN_FILENO); /* or it could read what the operator types */
	if (confine_helper() < 0 || prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent)
		return -EPERM;
	return call_filter_load(allowed, ARRAY_LENGTH(allowed));
}

__attribute__((noreturn)) static void be_child(pid_t parent, int (*work)(void *self), void *self)
{
	const int err = confine(parent);

	if (err < 0)
		say("cannot confine the process that reads the log: %s; 'cordon doctor' shows what "
		    "this host lacks",
		    strerror(-err));
	/* A sanitizer's exit handlers would need more calls. */
	_exit(err < 0 ? STATUS_FAILED : helper_flush(work(self)));
}

int confinement_run(int (*work)(void *self), void *self, struct problem *problem)
{
	const pid_t parent = getpid();
	int status = 0;

	signal(SIGCHLD, SIG_DFL); /* if it was ignored, the status would be lost */

	const pid_t child = fork();

	if (child == 0)
		be_child(parent, work, self);
	if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
		return problem_set(problem, -errno, "cannot start a process to read the log: %s",
				   strerror(errno));
	if (WIFEXITED(status))
		return WEXITSTATUS(status);
	/* The reader of the output has left, or the operator has interrupted it. */
	if (WTERMSIG(status) == SIGPIPE || WTERMSIG(status) == SIGINT)
		return STATUS_SIGNAL_BASE + WTERMSIG(status);
	return problem_set(problem, -EINTR,
			   "the process that read the log was killed by signal %d (%s); unless "
			   "memory ran out, this is a bug in cordon",
			   WTERMSIG(status), strsignal(WTERMSIG(status)));
}
