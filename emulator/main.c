/* cordon-emulator. Its standard input is the channel of protocol/emulator.h. */
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "arch/syscalls.h"
#include "base/call_filter.h"
#include "base/confine.h"
#include "base/scoped.h"
#include "emulator/answer.h"
#include "emulator/numa.h"

static const struct host_fd channel = {STDIN_FILENO};

/* It can open nothing, start nothing and signal nobody. */
static const struct allowed_call allowed[] = {
	ALLOW_CALL(brk),
	ALLOW_CALL(mmap),
	ALLOW_CALL(munmap),
	ALLOW_CALL(mremap),
	ALLOW_CALL(recvfrom),
	ALLOW_CALL(write),
	ALLOW_CALL(sysinfo),
	ALLOW_CALL(getrandom),
	ALLOW_CALL(libc_time),
	ALLOW_CALL(exit_group),
	ALLOW_CALL(times),
	ALLOW_CALL(clock_getres),
	ALLOW_CALL(sched_get_priority_max),
	ALLOW_CALL(sched_get_priority_min),
	ALLOW_CALL(gettimeofday),
	/* For the sockets of inotify instances. It can name no address, and send no descriptor. */
	ALLOW_CALL(recvmsg),
	ALLOW_CALL(libc_poll),
	ALLOW_CALL(restart_syscall),
	ALLOW_CALL(close),
	ALLOW_CALL_IF(sendto, 4, 0),
	ALLOW_CALL_IF(ioctl, 1, TIOCOUTQ),
};

int main(void)
{
	struct stat status;

	if (fstat(channel.raw, &status) < 0 || !S_ISSOCK(status.st_mode)) {
		fputs("cordon-emulator is a part of cordon; use 'cordon run'\n", stderr);
		return 2;
	}
	numa_count_processors();
	if (confine_helper() < 0 || call_filter_load(allowed, ARRAY_LENGTH(allowed)) < 0)
		return 1;
	while (emulator_answer_next(channel))
		continue;
	_exit(0); /* a sanitizer's exit handlers would need more calls */
}
