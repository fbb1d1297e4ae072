/*
 * cordon-unwind. Its standard input is the channel of protocol/unwinding.h. Each stack is walked in
 * a child, so that a file which crashes or stalls a library costs only that answer.
 */
#include <fcntl.h>
#include <libelf.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/call_filter.h"
#include "base/confine.h"
#include "base/scoped.h"
#include "protocol/stack_frames.h"
#include "trace/unwinder/snapshot.h"
#include "trace/unwinder/walk.h"

enum {
	CPU_SECONDS = 2,
	PATIENCE_MS = 30000,
	HEAP_BYTES = 512 << 20,
};

static const struct host_fd channel = {STDIN_FILENO};

/* It can open nothing, start nothing and signal nobody. */
static const struct allowed_call allowed[] = {
	ALLOW_CALL(brk),
	ALLOW_CALL(mmap),
	ALLOW_CALL(munmap),
	ALLOW_CALL(mremap),
	ALLOW_CALL(pread64),
	ALLOW_CALL(fstat),
	ALLOW_CALL(getrandom),
	ALLOW_CALL(futex),
	ALLOW_CALL(rt_sigprocmask),
	ALLOW_CALL(exit_group),
	ALLOW_CALL(sendmsg),
	ALLOW_CALL_IF(newfstatat, 3, AT_EMPTY_PATH), /* the C library's fstat(2) */
	ALLOW_CALL_IF(fcntl, 1, F_GETFD),	     /* libelf's look at a descriptor */
};

static int confine(void)
{
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || prctl(PR_SET_DUMPABLE, 0) < 0)
		return last_error();
	return confine_helper();
}

/* The child answers through a socket of its own, so that the supervisor gets exactly one answer. */
static _Noreturn void walk_confined(const struct snapshot *snapshot, size_t size,
				    const struct passed_fds *files, struct host_fd to_parent)
{
	scoped_writer answer = {0};

	close(channel.raw);
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 ||
	    setrlimit(RLIMIT_CPU, &(struct rlimit){CPU_SECONDS, CPU_SECONDS}) < 0 ||
	    setrlimit(RLIMIT_DATA, &(struct rlimit){HEAP_BYTES, HEAP_BYTES}) < 0 ||
	    call_filter_load(allowed, ARRAY_LENGTH(allowed)) < 0)
		_exit(1);
	stack_frames_begin(&answer);
	walk_stack(snapshot, size, files, &answer);
	_exit(seqpacket_send(to_parent, answer.data, answer.size, NULL, 0) < 0);
}

/* Returns the size of the answer, or 0. */
static size_t walk_in_child(const struct snapshot *snapshot, size_t size,
			    const struct passed_fds *files, void *answer)
{
	scoped_fd ours = HOST_FD_NONE;
	scoped_fd theirs = HOST_FD_NONE;
	const pid_t child = seqpacket_pair(&ours, &theirs) < 0 ? -1 : fork();

	if (child == 0)
		walk_confined(snapshot, size, files, theirs);
	if (child < 0)
		return 0;
	host_fd_close(&theirs);

	const bool has_answered =
		poll(&(struct pollfd){.fd = ours.raw, .events = POLLIN}, 1, PATIENCE_MS) > 0;
	const ssize_t got = has_answered ? read(ours.raw, answer, UNWINDING_ANSWER_BYTES) : 0;

	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	return got > 0 ? (size_t)got : 0;
}

static bool answer_one(void)
{
	static struct snapshot snapshot;
	static char answer[UNWINDING_ANSWER_BYTES];
	scoped_passed_fds files = {0};
	const ssize_t size = snapshot_receive(channel, &snapshot, &files);

	if (size < 0)
		return false;

	const size_t length = walk_in_child(&snapshot, (size_t)size, &files, answer);

	return seqpacket_send(channel, length ? answer : "", length ? length : 1, NULL, 0) == 0;
}

int main(void)
{
	struct stat status;

	if (fstat(channel.raw, &status) < 0 || !S_ISSOCK(status.st_mode)) {
		fputs("cordon-unwind is a part of cordon; use 'cordon trace --stacks'\n", stderr);
		return 2;
	}
	signal(SIGCHLD, SIG_DFL);
	if (elf_version(EV_CURRENT) == EV_NONE || confine() < 0 ||
	    seqpacket_send(channel, "", 1, NULL, 0) < 0)
		return 1;
	while (answer_one())
		continue;
	return 0;
}
