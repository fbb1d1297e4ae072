#include "launcher/run/meter_process.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/scoped.h"
#include "base/spawn.h"
#include "cli/helper.h"
#include "launcher/host/explain.h"
#include "protocol/meter.h"

static int open_channel(struct host_fd *supervisors, struct host_fd *meters)
{
	const struct timeval patience = {.tv_sec = METER_PATIENCE_SECONDS};
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return last_error();
	supervisors->raw = ends[0];
	meters->raw = ends[1];
	if (setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)) < 0 ||
	    setsockopt(ends[0], SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)) < 0)
		return last_error();
	return 0;
}

int meter_process_start(struct meter_process *meter, bool counts_buffers, struct problem *problem)
{
	scoped_free char *program = helper_find("meter", problem);
	scoped_fd theirs = HOST_FD_NONE;
	scoped_fd null = HOST_FD_NONE;

	if (!program)
		return -ENOENT;

	int err =
		host_fd_open("/dev/null", O_RDWR, &null) ?: open_channel(&meter->channel, &theirs);

	if (err == 0 && counts_buffers)
		err = host_fd_adopt(epoll_create1(EPOLL_CLOEXEC), &meter->registry);

	const struct host_fd descriptors[] = {[METER_CHANNEL_FD] = theirs,
					      [STDOUT_FILENO] = null,
					      [STDERR_FILENO] = null,
					      [METER_BUFFERS_FD] =
						      counts_buffers ? meter->registry : null};

	if (err == 0)
		err = spawn_afresh(program, "cordon-meter", descriptors, ARRAY_LENGTH(descriptors),
				   &meter->pid);
	if (err < 0)
		explain_setup(STEP_RESOURCES, -err, "", problem);
	return err;
}

/* One that has been reaped already, because cordon ignores SIGCHLD, has no id any more. */
void meter_process_stop(struct meter_process *meter)
{
	if (meter->pid > 0 && waitpid(meter->pid, NULL, WNOHANG) == 0 &&
	    kill(meter->pid, SIGKILL) == 0)
		TEMP_FAILURE_RETRY(waitpid(meter->pid, NULL, 0));
	host_fd_close(&meter->channel);
	host_fd_close(&meter->registry);
	meter->pid = 0;
}
