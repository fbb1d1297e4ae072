/* The calls that --syscalls strict answers by other means. test_profiles.py runs these under it. */
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <time.h>

#include "tests/guest/guest.h"

static volatile sig_atomic_t caught;

static void count_signal(int number)
{
	(void)number;
	caught++;
}

CASE(duplicates)
{
	const int fd = gate_new().ends[0];

	EQUAL(dup3(fd, 50, O_CLOEXEC), 50);
	EQUAL(fcntl(50, F_GETFD), FD_CLOEXEC);
	EQUAL(fcntl(OK(dup(50)), F_GETFD), 0);
	EQUAL(dup3(fd, 50, 0), 50);
	EQUAL(fcntl(50, F_GETFD), 0);
	FAILS(dup3(fd, fd, 0), EINVAL);
	FAILS(dup3(fd, 51, O_NONBLOCK), EINVAL);
	FAILS(dup3(99, 51, 0), EBADF);
	FAILS(dup(99), EBADF);
}

CASE(objects_keep_their_flags)
{
	int ends[2];

	OK(pipe2(ends, O_NONBLOCK));
	EQUAL(fcntl(ends[1], F_GETFL), O_WRONLY | O_NONBLOCK);
	EQUAL(fcntl(ends[1], F_GETFD), 0);
	OK(pipe2(ends, O_CLOEXEC));
	EQUAL(fcntl(ends[0], F_GETFD), FD_CLOEXEC);
	FAILS(pipe2(ends, O_APPEND), EINVAL);
	FAILS(pipe2((int *)page_edge(PROT_NONE), 0), EFAULT);
	EQUAL(fcntl(OK(eventfd(0, EFD_NONBLOCK)), F_GETFL), O_RDWR | O_NONBLOCK);
	EQUAL(fcntl(OK(eventfd(0, EFD_CLOEXEC)), F_GETFD), FD_CLOEXEC);
	EQUAL(fcntl(OK(epoll_create1(0)), F_GETFD), 0);
	FAILS(epoll_create1(1), EINVAL);
#ifdef SYS_epoll_create
	FAILS(syscall(SYS_epoll_create, 0), EINVAL);
#endif
}

CASE(waits_for_descriptors)
{
	const struct gate gate = gate_new();
	const int epoll = OK(epoll_create1(0));
	struct pollfd watched = {gate.ends[0], POLLIN, 0};
	struct epoll_event event = {.events = EPOLLIN, .data.u64 = 0x1122334455667788};
	struct timespec time = {0, 2000000};
	fd_set reads = {0};

	OK(epoll_ctl(epoll, EPOLL_CTL_ADD, gate.ends[0], &event));
	EQUAL(poll(&watched, 1, 2), 0);
	EQUAL(epoll_wait(epoll, &event, 1, 2), 0);
	EQUAL(syscall(SYS_pselect6, 0, NULL, NULL, NULL, &time, NULL), 0);
	EQUAL(time.tv_nsec, 0);
	gate_open(gate);
	FD_SET(gate.ends[0], &reads);
	event.data.u64 = 0;
	EQUAL(poll(&watched, 1, -1), 1);
	EQUAL(epoll_wait(epoll, &event, 1, -1), 1);
	EQUAL(event.data.u64, 0x1122334455667788);
	EQUAL(select(gate.ends[0] + 1, &reads, NULL, NULL, NULL), 1);
	FAILS(syscall(SYS_pselect6, 0, NULL, NULL, NULL, &(struct timespec){0, -1}, NULL), EINVAL);
	FAILS(syscall(SYS_pselect6, 0, NULL, NULL, NULL, page_edge(PROT_NONE), NULL), EFAULT);
}

CASE(older_waits_for_descriptors)
{
#ifdef SYS_poll
	const struct gate gate = gate_new();
	const int epoll = OK(epoll_create1(0));
	struct pollfd watched = {gate.ends[0], POLLIN, 0};
	struct epoll_event event = {.events = EPOLLIN};
	struct timeval time = {0, 2000};
	fd_set reads = {0};

	OK(epoll_ctl(epoll, EPOLL_CTL_ADD, gate.ends[0], &event));
	EQUAL(syscall(SYS_poll, &watched, 1, 2), 0);
	EQUAL(syscall(SYS_epoll_wait, epoll, &event, 1, 2), 0);
	EQUAL(syscall(SYS_select, 0, NULL, NULL, NULL, &time), 0);
	EQUAL(time.tv_usec, 0);
	gate_open(gate);
	FD_SET(gate.ends[0], &reads);
	time = (struct timeval){0, 90000000};
	EQUAL(syscall(SYS_poll, &watched, 1, -1), 1);
	EQUAL(syscall(SYS_epoll_wait, epoll, &event, 1, -1), 1);
	EQUAL(syscall(SYS_select, gate.ends[0] + 1, &reads, NULL, NULL, &time), 1);
	CHECK(time.tv_sec > 0 && time.tv_usec < 1000000);
	FAILS(syscall(SYS_select, 0, NULL, NULL, NULL, &(struct timeval){0, -1}), EINVAL);
	FAILS(syscall(SYS_select, 0, NULL, NULL, NULL, page_edge(PROT_NONE)), EFAULT);
#else
	skip(NO_OLDER_CALLS);
#endif
}

CASE(a_handler_ends_each_wait)
{
	struct timespec left = {0};

	start_ticking(5000, SA_RESTART);
	FAILS(pause(), EINTR);
	FAILS(poll(NULL, 0, -1), EINTR);
	FAILS(syscall(SYS_nanosleep, &(struct timespec){900, 0}, &left), EINTR);
	stop_ticking();
	CHECK(left.tv_sec > 0);
}

static void *poll_for_ever(void *gate)
{
	gate_open(*(struct gate *)gate);
	poll(NULL, 0, -1);
	return NULL;
}

CASE(a_waiting_thread_can_be_cancelled)
{
	struct gate started = gate_new();
	const pthread_t thread = start_thread(poll_for_ever, &started);

	gate_pass(started);
	usleep(20000); /* it passes either way, but is then likely to be in the call */
	EQUAL(pthread_cancel(thread), 0);
	CHECK(join_thread(thread) == PTHREAD_CANCELED);
}

CASE(suspending_takes_a_pending_signal)
{
	sigset_t mask;

	handle_signal(SIGUSR1, count_signal, 0);
	block_signal(SIGUSR1);
	OK(raise(SIGUSR1));
	sigemptyset(&mask);
	EQUAL(caught, 0);
	FAILS(sigsuspend(&mask), EINTR);
	EQUAL(caught, 1);
	OK(sigprocmask(SIG_BLOCK, NULL, &mask));
	CHECK(sigismember(&mask, SIGUSR1));
}

CASE(an_own_signal_arrives_before_the_call_returns)
{
	handle_signal(SIGUSR1, count_signal, 0);
	OK(kill(getpid(), SIGUSR1));
	EQUAL(caught, 1);
	OK(kill(0, SIGUSR1));
	EQUAL(caught, 2);
	OK(raise(SIGUSR1));
	EQUAL(caught, 3);
	OK(sigqueue(getpid(), SIGUSR1, (union sigval){0}));
	EQUAL(caught, 4);
}

CASE(alarms)
{
	struct itimerval timer;

	EQUAL(alarm(9000), 0);
	OK(getitimer(ITIMER_REAL, &timer));
	CHECK(timer.it_value.tv_sec > 8000);
	FAILS(syscall(SYS_getitimer, 9, &timer), EINVAL);
	FAILS(syscall(SYS_getitimer, ITIMER_REAL, page_edge(PROT_NONE)), EFAULT);
	CHECK(alarm(0) > 8000);
	EQUAL(alarm(0), 0);
}

CASE(a_forked_child_knows_its_parent_and_is_accounted)
{
	const pid_t parent = getpid();
	const pid_t child = (pid_t)OK(raw_fork());
	struct rusage usage = {0};

	while (child == 0 && usage.ru_utime.tv_usec + usage.ru_stime.tv_usec < 30000)
		OK(getrusage(RUSAGE_SELF, &usage));
	if (child == 0)
		_exit(getppid() != parent);
	EQUAL(outcome(child), 0);
	OK(getrusage(RUSAGE_CHILDREN, &usage));
	CHECK(timerisset(&usage.ru_utime) || timerisset(&usage.ru_stime));
	FAILS(syscall(SYS_getrusage, 7, &usage), EINVAL);
	FAILS(syscall(SYS_getrusage, RUSAGE_SELF, page_edge(PROT_NONE) - 40), EFAULT);
}

FILE_CASE(vectors_at_an_offset)
{
	const int fd = OK(open("file", O_RDWR));
	char first[4] = "";
	char second[9] = "";

	EQUAL(pwritev(fd, (struct iovec[]){{"ab", 2}, {"", 0}, {"c", 1}}, 3, 4), 3);
	EQUAL(preadv(fd, (struct iovec[]){{first, 3}, {second, 8}}, 2, 2), 8);
	SAME_TEXT(text("%s %s", first, second), "23a bc789");
	EQUAL(lseek(fd, 0, SEEK_CUR), 0);
	FAILS(preadv(fd, (struct iovec *)page_edge(PROT_NONE), 1, 0), EFAULT);
	FAILS(preadv(gate_new().ends[0], (struct iovec[]){{first, 1}}, 1, 0), ESPIPE);
	OK(fdatasync(fd));
}

CASE(syncing_tells_whether_memory_is_mapped)
{
	char *page = page_edge(PROT_NONE);

	OK(msync(page, PAGE, MS_ASYNC));
	FAILS(msync(page + 1, PAGE, MS_ASYNC), EINVAL);
	FAILS(msync(page, PAGE, MS_ASYNC | MS_SYNC), EINVAL);
	OK(munmap(page, PAGE));
	FAILS(msync(page, PAGE, MS_ASYNC), ENOMEM);
}

CASE(random_bytes)
{
	char first[32] = "";
	char second[32] = "";

	EQUAL(getrandom(first, sizeof(first), 0), sizeof(first));
	EQUAL(getrandom(second, sizeof(second), GRND_NONBLOCK), sizeof(second));
	CHECK(memcmp(first, second, sizeof(first)) != 0);
	FAILS(syscall(SYS_getrandom, page_edge(PROT_NONE), 1, 0), EFAULT);
	FAILS(syscall(SYS_getrandom, first, 1, 0x100), EINVAL);
}

CASE(several_messages_on_a_connection)
{
	char received[2][4] = {""};
	struct iovec pieces[] = {
		{"one", 3}, {"2", 1}, {received[0], 3}, {received[1], 3}, {NULL, 0}};
	struct mmsghdr messages[ARRAY_LENGTH(pieces)];
	int ends[2];

	for (size_t i = 0; i < ARRAY_LENGTH(pieces); i++)
		messages[i] = (struct mmsghdr){.msg_hdr = {.msg_iov = &pieces[i], .msg_iovlen = 1}};
	OK(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends));
	EQUAL(sendmmsg(ends[0], messages, 2, 0), 2);
	EQUAL(recvmmsg(ends[1], messages + 2, 3, MSG_WAITFORONE, NULL), 2);
	SAME_TEXT(text("%s %s %u %u", received[0], received[1], messages[0].msg_len,
		       messages[3].msg_len),
		  "one 2 3 1");
	FAILS(recvmmsg(ends[1], messages + 2, 1, MSG_DONTWAIT, NULL), EAGAIN);
	FAILS(sendmmsg(gate_new().ends[1], messages, 1, 0), ENOTSOCK);
}
