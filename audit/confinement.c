#include "audit/confinement.h"

#include <fcntl.h>
#include <jansson.h>
#include <seccomp.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/confine.h"
#include "base/scoped.h"
#include "cli/helper.h"
#include "cli/say.h"
#include "cli/status.h"

/* It can open nothing, start nothing, signal nobody, and make no ioctl on a terminal. */
static int load_filter(void)
{
	static const int allowed[] = {SCMP_SYS(brk),	   SCMP_SYS(mmap),	SCMP_SYS(munmap),
				      SCMP_SYS(mremap),	   SCMP_SYS(read),	SCMP_SYS(write),
				      SCMP_SYS(ftruncate), SCMP_SYS(poll),	SCMP_SYS(futex),
				      SCMP_SYS(getrandom), SCMP_SYS(exit_group)};
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
	int err = filter ? 0 : -ENOMEM;

	for (size_t i = 0; i < ARRAY_LENGTH(allowed) && err == 0; i++)
		err = seccomp_rule_add(filter, SCMP_ACT_ALLOW, allowed[i], 0);
	/* say() tries this first, and it may name no address. */
	if (err == 0)
		err = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(sendto), 1,
				       SCMP_A4(SCMP_CMP_EQ, 0));
	/* For fdopen(3). */
	if (err == 0)
		err = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(fcntl), 1,
				       SCMP_A1(SCMP_CMP_EQ, F_GETFL));
	if (err == 0)
		err = seccomp_load(filter);
	seccomp_release(filter);
	return err;
}

static int confine(pid_t parent)
{
	const int abi = confine_landlock_abi();

	json_object_seed(0); /* it reads /dev/urandom */
	close(STDIN_FILENO); /* or it could read what the operator types */
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 || confine_keep_capabilities(0) < 0 ||
	    (abi > 0 && confine_to_no_paths(abi, false) < 0) ||
	    prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent)
		return -EPERM;
	return load_filter();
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
