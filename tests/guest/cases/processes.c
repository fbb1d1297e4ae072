/* Calls that name a process: groups, sessions, pidfds, priorities, affinity and limits. */
#include <poll.h>
#include <sched.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <time.h>

#include "tests/guest/guest.h"

CASE(groups_and_sessions)
{
	pid_t child = start_child();

	if (child == 0) {
		EQUAL(getpgid(0), getppid());
		EQUAL(getsid(getppid()), getsid(0));
		EQUAL(setsid(), getpid());
		EQUAL(getsid(getpid()), getpid());
		FAILS(setpgid(0, getppid()), EPERM);
		_exit(0);
	}
	FAILS(setsid(), EPERM);
	FAILS(setpgid(getppid(), 0), ESRCH);
	FAILS(setpgid(0, -1), EINVAL);
	EQUAL(outcome(child), 0);
	FAILS(getpgid(child), ESRCH);
}

CASE(own_identity_can_be_set_again)
{
	OK(setuid(getuid()));
	OK(setgid(getgid()));
	OK(setresuid(-1, geteuid(), -1));
	OK(setregid(-1, -1));
	OK(getgroups(0, NULL));
}

CASE(subreaper_inherits_orphans)
{
	OK(prctl(PR_SET_CHILD_SUBREAPER, 1));

	struct gate orphaned = gate_new();
	pid_t child = start_child();

	if (child == 0 && OK(fork()) != 0)
		_exit(0);
	if (child == 0) {
		gate_pass(orphaned);
		_exit(5);
	}
	EQUAL(outcome(child), 0);
	gate_open(orphaned);
	EQUAL(outcome(-1), 5);
}

static void *outlive_the_leader(void *leader)
{
	join_thread((pthread_t)leader);
	put("made", "late");
	SAME_TEXT(content("made"), "late");
	CHECK(S_ISDIR(fd_status(OK(open(".", O_RDONLY))).st_mode));
	_exit(0);
}

CASE(thread_may_outlive_the_leader)
{
	start_thread(outlive_the_leader, (void *)pthread_self());
	pthread_exit(NULL);
}

FILE_CASE(undumpable_process_keeps_working)
{
	OK(prctl(PR_SET_DUMPABLE, 0));
	EQUAL(prctl(PR_GET_DUMPABLE), 0);
	SAME_TEXT(content("other"), "other");
}

CASE(pidfd_signals_and_waits)
{
	pid_t child = start_idle_child();
	struct pollfd handle = {OK(syscall(SYS_pidfd_open, child, 0)), POLLIN, 0};
	siginfo_t info;

	EQUAL(fcntl(handle.fd, F_GETFD), FD_CLOEXEC);
	EQUAL(poll(&handle, 1, 0), 0);
	OK(syscall(SYS_pidfd_send_signal, handle.fd, SIGTERM, NULL, 0));
	EQUAL(poll(&handle, 1, -1), 1);
	OK(waitid(P_PIDFD, handle.fd, &info, WEXITED));
	EQUAL(info.si_pid, child);
	EQUAL(info.si_status, SIGTERM);
	FAILS(syscall(SYS_pidfd_send_signal, handle.fd, 0, NULL, 0), ESRCH);
	FAILS(syscall(SYS_pidfd_open, child, 0), ESRCH);
}

CASE(pidfd_errors)
{
	FAILS(syscall(SYS_pidfd_open, 0, 0), EINVAL);
	FAILS(syscall(SYS_pidfd_open, getpid(), 1), EINVAL);
	FAILS(syscall(SYS_pidfd_send_signal, gate_new().ends[0], 0, NULL, 0), EBADF);
}

CASE(pidfd_from_clone)
{
	int handle = -1;
	pid_t child = OK(syscall(SYS_clone, CLONE_PIDFD | SIGCHLD, NULL, &handle, NULL, NULL));

	if (child == 0)
		_exit(sleep(60));
	OK(syscall(SYS_pidfd_send_signal, handle, SIGKILL, NULL, 0));
	EQUAL(outcome(child), -SIGKILL);
}

CASE(priority)
{
	pid_t child = start_idle_child();
	int before = getpriority(PRIO_PROCESS, 0);

	OK(setpriority(PRIO_PROCESS, child, 19));
	EQUAL(getpriority(PRIO_PROCESS, child), 19);
	EQUAL(getpriority(PRIO_PROCESS, getpid()), before);
	OK(setpriority(PRIO_PROCESS, 0, 19));
	EQUAL(getpriority(PRIO_PROCESS, 0), 19);
	FAILS(setpriority(99, 0, 19), EINVAL);
}

CASE(scheduling_policy)
{
	struct sched_param parameters = {0};

	OK(sched_setscheduler(getpid(), SCHED_BATCH, &parameters));
	EQUAL(sched_getscheduler(0), SCHED_BATCH);
	OK(sched_getparam(getpid(), &parameters));
	EQUAL(sched_get_priority_max(SCHED_FIFO), 99);
	OK(sched_yield());
}

CASE(affinity)
{
	pid_t child = start_idle_child();
	cpu_set_t one;
	cpu_set_t seen;

	CPU_ZERO(&one);
	FAILS(sched_setaffinity(0, sizeof(one), &one), EINVAL);
	CPU_SET(OK(sched_getcpu()), &one);
	OK(sched_setaffinity(child, sizeof(one), &one));
	OK(sched_getaffinity(child, sizeof(seen), &seen));
	CHECK(CPU_EQUAL(&seen, &one));
	EQUAL(pthread_setaffinity_np(pthread_self(), sizeof(one), &one), 0);
	OK(sched_getaffinity(0, sizeof(seen), &seen));
	CHECK(CPU_EQUAL(&seen, &one));
}

CASE(limits)
{
	pid_t child = start_idle_child();
	struct rlimit seen;

	OK(prlimit(child, RLIMIT_NOFILE, &(struct rlimit){50, 60}, NULL));
	OK(prlimit(child, RLIMIT_NOFILE, NULL, &seen));
	EQUAL(seen.rlim_cur, 50);
	OK(syscall(SYS_setrlimit, RLIMIT_NOFILE, &(struct rlimit){70, 80}));
	OK(syscall(SYS_getrlimit, RLIMIT_NOFILE, &seen));
	EQUAL(seen.rlim_max, 80);
	FAILS(setrlimit(RLIMIT_NOFILE, &(struct rlimit){80, 70}), EINVAL);
	FAILS(prlimit(-1, RLIMIT_NOFILE, NULL, &seen), ESRCH);
}

FILE_CASE(file_size_limit)
{
	int fd = OK(open("file", O_WRONLY));

	handle_signal(SIGXFSZ, SIG_IGN, 0);
	OK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, 100}));
	FAILS(pwrite(fd, "x", 1, 100), EFBIG);
	FAILS(ftruncate(fd, 101), EFBIG);
	FAILS(truncate("file", 101), EFBIG);
	FAILS(fallocate(fd, 0, 100, 1), EFBIG);
	FAILS(fallocate(OK(open("file", O_RDONLY)), 0, 100, 1), EBADF);
	OK(fallocate(fd, 0, 0, 100));
	OK(fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, 4096));
}

CASE(own_cpu_clocks)
{
	struct timespec used;
	clockid_t clock;

	OK(clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used));
	EQUAL(pthread_getcpuclockid(pthread_self(), &clock), 0);
	OK(clock_gettime(clock, &used));
	EQUAL(clock_getcpuclockid(getpid(), &clock), 0);
	OK(clock_gettime(clock, &used));
	OK(getrusage(RUSAGE_SELF, &(struct rusage){0}));
}

CASE(time_of_day_without_the_vdso)
{
	const time_t before = time(NULL);
	struct timeval now = {0};

	OK(syscall(SYS_gettimeofday, &now, NULL));
	EQUAL(now.tv_sec >= before, true);
	OK(syscall(SYS_gettimeofday, NULL, NULL));
	FAILS(syscall(SYS_gettimeofday, 1, NULL), EFAULT);
}

CASE(own_personality)
{
	const unsigned long query = 0xffffffff;

	OK(personality(PER_LINUX));
	EQUAL(personality(query), PER_LINUX);
}

CASE(every_child_has_a_cpu_clock)
{
	pid_t children[6];
	clockid_t clock;
	int gate[2];

	OK(pipe(gate));
	for (size_t i = 0; i < 6; i++) {
		children[i] = OK(fork());
		if (children[i] == 0) {
			close(gate[1]);
			_exit((int)read(gate[0], &(char){0}, 1));
		}
	}
	for (size_t i = 0; i < 6; i++)
		EQUAL(clock_getcpuclockid(children[i], &clock), 0);
	close(gate[1]);
	for (size_t i = 0; i < 6; i++)
		OK(waitpid(children[i], NULL, 0));
}

CASE(a_thread_can_ask_about_itself)
{
	void *head = NULL;
	size_t size = 0;

	OK(syscall(SYS_get_robust_list, 0, &head, &size));
	CHECK(head && size > 0);
	FAILS(sched_getaffinity(-1, sizeof(cpu_set_t), &(cpu_set_t){0}), ESRCH);
}
