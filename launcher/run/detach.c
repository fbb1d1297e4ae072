#include "launcher/run/detach.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/seqpacket.h"
#include "cli/status.h"
#include "protocol/detach.h"

/*
 * An inherited pipe that stayed open would keep its reader waiting for as long as the sandbox runs.
 */
static void become_launcher(bool tethered, pid_t parent, struct host_fd *starter)
{
	const int first = STDERR_FILENO + 1;

	if (setsid() < 0 ||
	    (tethered && (prctl(PR_SET_PDEATHSIG, SIGTERM) < 0 || getppid() != parent)) ||
	    (starter->raw != first && dup3(starter->raw, first, O_CLOEXEC) < 0))
		_exit(STATUS_FAILED);
	starter->raw = first;
	closefrom(first + 1);
}

static void await_name(struct host_fd from_launcher, struct detached *out)
{
	int status = 0;

	out->name = detach_receive_name(from_launcher);
	if (out->name)
		return;
	TEMP_FAILURE_RETRY(waitpid(out->launcher, &status, 0));
	out->status =
		WIFEXITED(status) && WEXITSTATUS(status) != 0 ? WEXITSTATUS(status) : STATUS_FAILED;
}

int detach_begin(bool tethered, struct detached *out)
{
	scoped_fd ours = HOST_FD_NONE;
	const pid_t parent = getpid();

	*out = (struct detached){.starter = HOST_FD_NONE};
	signal(SIGCHLD, SIG_DFL);

	const int err = seqpacket_pair(&ours, &out->starter);

	out->launcher = err < 0 ? err : (pid_t)checked(fork());
	if (out->launcher == 0) {
		host_fd_close(&ours);
		become_launcher(tethered, parent, &out->starter);
		return 0;
	}
	host_fd_close(&out->starter);
	if (out->launcher < 0)
		return out->launcher;
	await_name(ours, out);
	return 0;
}

void detach_complete(struct host_fd *starter, const char *name)
{
	scoped_fd null = HOST_FD_NONE;

	host_fd_open("/dev/null", O_RDWR, &null);
	for (int number = 0; number <= STDERR_FILENO; number++)
		dup2(null.raw, number);
	detach_send_name(*starter, name);
	host_fd_close(starter);
}
