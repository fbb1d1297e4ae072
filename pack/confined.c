#include "pack/confined.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/confine.h"
#include "base/scoped.h"
#include "cli/json.h"
#include "cli/say.h"
#include "cli/status.h"

static const int ending_signals[] = {SIGINT, SIGTERM, SIGHUP};
static volatile pid_t
	worker; /* 0 before it is reaped, since its id can then pass to another process */

static void end_worker(int signal)
{
	const int saved_errno = errno;

	if (worker > 0)
		kill(worker, signal);
	errno = saved_errno;
}

/* A signal ends only the child, so that the caller can remove what is half written. */
static int await_worker(pid_t child, int *status)
{
	const struct sigaction action = {.sa_handler = end_worker};
	struct sigaction before[ARRAY_LENGTH(ending_signals)];
	siginfo_t end;

	worker = child;
	for (size_t i = 0; i < ARRAY_LENGTH(ending_signals); i++)
		sigaction(ending_signals[i], &action, &before[i]);
	TEMP_FAILURE_RETRY(waitid(P_PID, (id_t)child, &end, WEXITED | WNOWAIT));
	worker = 0;
	for (size_t i = 0; i < ARRAY_LENGTH(ending_signals); i++)
		sigaction(ending_signals[i], &before[i], NULL);
	return waitpid(child, status, 0);
}

static int confine_to(struct host_fd writable)
{
	const uint64_t reading = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR;
	const uint64_t writing = LANDLOCK_ACCESS_FS_WRITE_FILE | LANDLOCK_ACCESS_FS_MAKE_REG |
				 LANDLOCK_ACCESS_FS_MAKE_DIR | LANDLOCK_ACCESS_FS_REMOVE_FILE |
				 FS_TRUNCATE;
	const int abi = confine_landlock_abi();
	struct ruleset ruleset = {HOST_FD_NONE, 0};
	scoped_fd root = HOST_FD_NONE;
	int err = (int)checked(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));

	if (err < 0 || abi == 0)
		return err;
	err = host_fd_open("/", O_PATH, &root);
	if (err == 0)
		err = confine_create_ruleset(abi, false, &ruleset);
	if (err == 0)
		err = confine_allow(&ruleset, root, reading);
	if (err == 0 && host_fd_valid(writable))
		err = confine_allow(&ruleset, writable, writing);
	return confine_enforce(&ruleset, err);
}

static int work_in_child(struct host_fd writable, confined_work *work, void *self,
			 struct host_fd answer)
{
	struct problem problem = {0};
	const int err = confine_to(writable);
	json_t *result = err < 0 ? NULL : work(self, &problem);

	if (result && json_write(answer, result) == 0)
		return 0;
	problem_set(&problem, err, "cannot work on the pack: %s",
		    strerror(err < 0 ? -err : ENOMEM));
	say("%s", problem.text);
	return STATUS_FAILED;
}

json_t *confined_run(struct host_fd writable, confined_work *work, void *self)
{
	scoped_fd answer = {memfd_create("cordon-pack", MFD_CLOEXEC)};
	const pid_t parent = getpid();
	int status = 0;

	signal(SIGCHLD, SIG_DFL); /* if it is ignored, the child's status would be lost */

	const pid_t child = host_fd_valid(answer) ? fork() : -1;

	if (child == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		_exit(getppid() == parent ? work_in_child(writable, work, self, answer)
					  : STATUS_FAILED);
	}
	if (child < 0 || await_worker(child, &status) < 0) {
		say("cannot start to work on the pack: %s; check 'ulimit -u'", strerror(errno));
		return NULL;
	}
	if (WIFSIGNALED(status))
		say("the work on the pack was ended by a signal: %s", strsignal(WTERMSIG(status)));
	return status == 0 && lseek(answer.raw, 0, SEEK_SET) == 0 ? json_loadfd(answer.raw, 0, NULL)
								  : NULL;
}
