/* cordon-meter. Its descriptors are those of protocol/meter.h. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "arch/syscalls.h"
#include "base/call_filter.h"
#include "base/confine.h"
#include "base/monotonic.h"
#include "base/scoped.h"
#include "base/text.h"
#include "meter/judge.h"
#include "meter/sockets.h"

static const struct host_fd channel = {METER_CHANNEL_FD};
static int64_t last_spoken;

/*
 * It can write no file, start nothing and signal nobody. It has no Landlock domain, because from
 * inside one it could not read the guests' accounts.
 */
static int confine(void)
{
	static const struct allowed_call allowed[] = {
		ALLOW_CALL(brk),
		ALLOW_CALL(mmap),
		ALLOW_CALL(munmap),
		ALLOW_CALL(mremap),
		ALLOW_CALL_IF(openat, 2, O_RDONLY | O_CLOEXEC | O_NOCTTY),
		ALLOW_CALL(read),
		ALLOW_CALL(write),
		ALLOW_CALL(close),
		ALLOW_CALL(getdents64),
		ALLOW_CALL_IF(sendto, 4, 0),
		ALLOW_CALL(recvfrom),
		ALLOW_CALL(libc_epoll_wait),
		ALLOW_CALL(getppid),
		ALLOW_CALL(clock_gettime),
		ALLOW_CALL(getrandom),
		ALLOW_CALL(exit_group),
	};

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 || confine_keep_capabilities(0) < 0 ||
	    chdir("/") < 0)
		return -EPERM;
	return call_filter_load(allowed, ARRAY_LENGTH(allowed));
}

static void speak(const struct meter_answer *answer)
{
	if (host_fd_write_all(channel, answer, sizeof(*answer)) < 0)
		_exit(0);
	last_spoken = monotonic_ms();
}

static void say_at_work(void)
{
	if (monotonic_ms() - last_spoken > 1000)
		speak(&(struct meter_answer){.is_at_work = true});
}

static bool receive(void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		const ssize_t got = read(channel.raw, (char *)data + done, size - done);

		if (got <= 0)
			return false;
		done += (size_t)got;
	}
	return true;
}

static bool answer_next(void)
{
	struct meter_question question;

	if (!receive(&question, sizeof(question)) || question.task_count > 2 * MOST_PIDS ||
	    question.core_count == 0)
		return false;

	scoped_free struct meter_task *tasks =
		must_have(calloc(question.task_count + 1, sizeof(*tasks)));

	if (!receive(tasks, question.task_count * sizeof(*tasks)))
		return false;
	last_spoken = monotonic_ms();

	const struct meter_answer answer = judge(&question, tasks, say_at_work);

	speak(&answer);
	return true;
}

int main(void)
{
	struct stat status;

	if (fstat(channel.raw, &status) < 0 || !S_ISSOCK(status.st_mode)) {
		fputs("cordon-meter is a part of cordon; use 'cordon run'\n", stderr);
		return 2;
	}
	sockets_prepare();
	if (confine() < 0)
		return 1;
	while (answer_next())
		continue;
	_exit(0); /* a sanitizer's exit handlers would need more calls */
}
