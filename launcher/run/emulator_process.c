/* It has a thread of its own, because the main one may be waiting for the supervisor. */
#include "launcher/run/emulator_process.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/scoped.h"
#include "base/spawn.h"
#include "base/text.h"
#include "cli/helper.h"

struct emulator_process {
	struct host_fd channel;
	pthread_t thread;
};

static void run_helper(struct host_fd channel)
{
	struct problem problem;
	scoped_free char *program = helper_find("emulator", &problem);
	scoped_fd null = HOST_FD_NONE;
	pid_t pid;

	if (program && host_fd_open("/dev/null", O_RDWR, &null) == 0 &&
	    spawn_afresh(program, "cordon-emulator", (struct host_fd[]){channel, null, null}, 3,
			 &pid) == 0)
		TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
}

/* Without the helper, the supervisor's questions fail, and do not wait for ever. */
static void *work(void *self)
{
	const struct emulator_process *process = self;
	char first;

	if (TEMP_FAILURE_RETRY(recv(process->channel.raw, &first, 1, MSG_PEEK)) == 1)
		run_helper(process->channel);
	shutdown(process->channel.raw, SHUT_RDWR);
	return NULL;
}

int emulator_process_await(struct host_fd *channel, struct emulator_process **out)
{
	scoped_free struct emulator_process *process = must_have(malloc(sizeof(*process)));

	process->channel = *channel;

	const int err = -pthread_create(&process->thread, NULL, work, process);

	if (err != 0)
		return err;
	host_fd_move(channel);
	*out = move_pointer(&process);
	return 0;
}

void emulator_process_stop(struct emulator_process **owner)
{
	scoped_free struct emulator_process *process = move_pointer(owner);

	if (!process)
		return;
	shutdown(process->channel.raw, SHUT_RDWR);
	pthread_join(process->thread, NULL);
	host_fd_close(&process->channel);
}
