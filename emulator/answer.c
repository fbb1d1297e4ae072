#include "emulator/answer.h"

#include <string.h>
#include <sys/syscall.h>

#include "base/text.h"
#include "emulator/capture.h"
#include "emulator/credentials/rules.h"
#include "emulator/inotify/watches.h"
#include "emulator/ipc/calls.h"
#include "emulator/locks.h"
#include "emulator/network/control_messages.h"
#include "emulator/network/interface_ioctls.h"
#include "emulator/network/netlink.h"
#include "emulator/network/socket_kinds.h"
#include "emulator/network/socket_options.h"
#include "emulator/network/sockets.h"
#include "emulator/numa.h"
#include "emulator/tasks/calls.h"
#include "emulator/tasks/files.h"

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

#define ANSWERED(call)   \
	case SYS_##call: \
		return serve_##call(&caller, (const void *)request->arguments)

static int64_t serve_call(struct host_fd channel, struct emulator_frame frame, const void *data,
			  struct wire_writer *out)
{
	struct wire_reader in = {data, frame.size, false};
	const struct emulated_call *request = wire_get_raw(&in, sizeof(*request));
	const struct credentials *credentials = credentials_get(&in);

	if (!request || !credentials)
		return -EINVAL;

	const struct caller caller = {channel, request->pid, request->tid, request->has_waited,
				      credentials};

	if (frame.kind == EMULATOR_CREDENTIALS)
		return credentials_answer(&caller, frame.value, request->arguments, out);
	switch (frame.value) {
		ANSWERED(msgget);
		ANSWERED(msgsnd);
		ANSWERED(msgrcv);
		ANSWERED(msgctl);
		ANSWERED(semget);
		ANSWERED(semtimedop);
		ANSWERED(semctl);
		ANSWERED(shmget);
		ANSWERED(shmat);
		ANSWERED(shmdt);
		ANSWERED(shmctl);
		ANSWERED(ioctl);
		ANSWERED(getpriority);
		ANSWERED(setpriority);
		ANSWERED(ioprio_get);
		ANSWERED(ioprio_set);
		ANSWERED(sched_getscheduler);
		ANSWERED(sched_setscheduler);
		ANSWERED(sched_getparam);
		ANSWERED(sched_setparam);
		ANSWERED(sched_rr_get_interval);
		ANSWERED(sched_get_priority_max);
		ANSWERED(sched_get_priority_min);
		ANSWERED(capset);
		ANSWERED(mincore);
#if HAS_GETCPU_IN_VDSO
		ANSWERED(getcpu);
#endif
		ANSWERED(times);
#if HAS_LEGACY_CALLS
		ANSWERED(time);
#endif
		ANSWERED(gettimeofday);
		ANSWERED(clock_getres);
	case SYS_exit_group:
		undo_semaphores(&caller);
		return 0;
	default:
		return -ENOSYS;
	}
}

static int fill_in(int64_t request, struct socket_question *question)
{
	switch (request) {
	case SOCKET_CHECK_KIND:
		return socket_kind_normalize(&question->kind);
	case SOCKET_GET_OPTION:
		return socket_options_get(question);
	case SOCKET_SET_OPTION:
		return socket_options_set(question);
	case SOCKET_DESCRIBE:
		control_messages_write(question);
		return 0;
	default:
		return -EINVAL;
	}
}

static int answer_about_socket(struct emulator_frame request, const void *data,
			       struct wire_writer *out)
{
	if (request.size != sizeof(struct socket_question))
		return -EINVAL;
	wire_put_raw(out, data, request.size);
	return out->failed ? -ENOMEM : fill_in(request.value, (void *)out->data);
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
	case EMULATOR_TASK_FILE:
		return task_files_write((struct wire_reader){data, request.size, false}, out);
	case EMULATOR_CAPTURE:
		if (request.size != sizeof(struct capture_request))
			return -EINVAL;
		capture_argument(&(struct caller){.channel = channel}, data, out);
		return 0;
	case EMULATOR_SOCKET:
		return answer_about_socket(request, data, out);
	case EMULATOR_WATCHES:
		return request.size == sizeof(struct watch_order)
			       ? watches_take_order(&(struct caller){.channel = channel}, data)
			       : -EINVAL;
	case EMULATOR_CALL:
	case EMULATOR_CREDENTIALS:
		return serve_call(channel, request, data, out);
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

	watches_flush_until_asked(channel);
	if (emulator_receive(channel, &request, &data) < 0)
		return false;
	answer.value = emulator_answer(channel, request, data, &bytes) ?: (int64_t)bytes.size;
	if (request.kind == EMULATOR_WATCHES && request.value < WATCHES_SETTLE)
		return true;
	if (bytes.failed || bytes.size > EMULATOR_MOST_BYTES)
		answer.value = -ENOMEM;
	return emulator_send(channel, answer, bytes.data, answer.value < 0 ? 0 : bytes.size) == 0;
}
