#include "emulator/answer.h"

#include <string.h>
#include <sys/syscall.h>

#include "base/text.h"
#include "emulator/ipc/calls.h"
#include "emulator/locks.h"
#include "emulator/network/interface_ioctls.h"
#include "emulator/network/netlink.h"
#include "emulator/network/sockets.h"
#include "emulator/numa.h"

static void write_file(struct host_fd channel, struct wire_reader in, struct wire_writer *out)
{
	const char *path = wire_get_string(&in);
	const char *name = basename(path);

	if (strstr(path, "/net/"))
		sockets_write(name, in, out);
	else if (text_starts(path, "/sys/"))
		numa_write(name, out);
	else if (text_equal(name, "locks"))
		locks_write(in, out);
	else if (text_equal(name, "shm"))
		print_segments(&(struct caller){.channel = channel}, out);
	else if (text_equal(name, "sem"))
		print_semaphores(out);
	else
		print_queues(out);
}

static int64_t serve_call(struct host_fd channel, int64_t number, const struct emulated_call *call)
{
	const struct caller caller = {channel, call->pid, call->has_waited};
	const void *arguments = call->arguments;

	switch (number) {
	case SYS_msgget:
		return serve_msgget(&caller, arguments);
	case SYS_msgsnd:
		return serve_msgsnd(&caller, arguments);
	case SYS_msgrcv:
		return serve_msgrcv(&caller, arguments);
	case SYS_msgctl:
		return serve_msgctl(&caller, arguments);
	case SYS_semget:
		return serve_semget(&caller, arguments);
	case SYS_semtimedop:
		return serve_semtimedop(&caller, arguments);
	case SYS_semctl:
		return serve_semctl(&caller, arguments);
	case SYS_shmget:
		return serve_shmget(&caller, arguments);
	case SYS_shmat:
		return serve_shmat(&caller, arguments);
	case SYS_shmctl:
		return serve_shmctl(&caller, arguments);
	case SYS_shmdt:
		return serve_shmdt(&caller, (int)call->arguments[0]);
	case SYS_exit_group:
		undo_semaphores(&caller);
		return 0;
	default:
		return -ENOSYS;
	}
}

int64_t emulator_answer(struct host_fd channel, struct emulator_frame request, const void *data,
			struct wire_writer *out)
{
	switch (request.kind) {
	case EMULATOR_FILE:
		write_file(channel, (struct wire_reader){data, request.size, false}, out);
		return 0;
	case EMULATOR_NETLINK:
		netlink_reply(request, data, out);
		return 0;
	case EMULATOR_IOCTL:
		return interface_ioctl((unsigned)request.value, data, request.size, out);
	case EMULATOR_CALL:
		return request.size == sizeof(struct emulated_call)
			       ? serve_call(channel, request.value, data)
			       : -EINVAL;
	default:
		return -EINVAL;
	}
}

bool emulator_answer_next(struct host_fd channel)
{
	struct emulator_frame answer = {.kind = EMULATOR_ANSWER};
	struct emulator_frame request;
	scoped_free char *data = NULL;
	scoped_writer bytes = {0};

	if (emulator_receive(channel, &request, &data) < 0)
		return false;
	answer.value = emulator_answer(channel, request, data, &bytes) ?: (int64_t)bytes.size;
	if (bytes.failed || bytes.size > EMULATOR_MOST_BYTES)
		answer.value = -ENOMEM;
	return emulator_send(channel, answer, bytes.data, answer.value < 0 ? 0 : bytes.size) == 0;
}
