/* Calls that the tracer interrupts, rewinds or sends elsewhere. Each processor does that its way.
 */
#include <sched.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <time.h>

#include "tests/guest/guest.h"

enum {
	ROUNDS = 300
};

static void await_sleep(pid_t pid)
{
	while (!strstr(content(text("/proc/%d/stat", pid)), ") S "))
		usleep(1000);
}

static volatile sig_atomic_t received;
static volatile sig_atomic_t misplaced;

static void count_in_order(int signal, siginfo_t *info, void *context)
{
	(void)context;
	misplaced += signal != SIGRTMIN || info->si_code != SI_QUEUE ||
		     info->si_value.sival_int != received;
	received++;
}

FILE_CASE(signals_that_meet_calls_keep_their_order_and_the_mask)
{
	const struct sigaction action = {.sa_sigaction = count_in_order, .sa_flags = SA_SIGINFO};
	const pid_t parent = getpid();
	sigset_t mask;

	OK(sigaction(SIGRTMIN, &action, NULL));
	block_signal(SIGUSR2);

	const pid_t child = start_child();

	if (child == 0) {
		for (int i = 0; i < ROUNDS; i++)
			OK(sigqueue(parent, SIGRTMIN, (union sigval){.sival_int = i}));
		_exit(0);
	}
	while (received < ROUNDS) {
		OK(mkdir("made", 0700));
		OK(rmdir("made"));
	}
	EQUAL(misplaced, 0);
	EQUAL(outcome(child), 0);
	OK(sigprocmask(SIG_BLOCK, NULL, &mask));
	for (int signal = 1; signal < SIGRTMAX; signal++)
		EQUAL(sigismember(&mask, signal), signal == SIGUSR2);
}

static void raise_ignored_signal(int signal)
{
	(void)signal;
	raise(SIGWINCH);
}

/* That signal is blocked until the handler returns, so it arrives just after the call has failed.
 */
CASE(an_ignored_signal_does_not_undo_an_interruption)
{
	struct sigaction action = {.sa_handler = raise_ignored_signal};
	const int poller = (int)OK(epoll_create1(0));
	const struct gate never = gate_new();
	struct epoll_event event;

	sigfillset(&action.sa_mask);
	OK(sigaction(SIGUSR1, &action, NULL));
	for (int round = 0; round < 2; round++) {
		const pid_t child = start_child();

		if (child == 0) {
			FAILS(round ? read(never.ends[0], &event, 1)
				    : epoll_wait(poller, &event, 1, -1),
			      EINTR);
			_exit(0);
		}
		await_sleep(child);
		OK(kill(child, SIGUSR1));
		EQUAL(outcome(child), 0);
	}
}

CASE(an_ignored_signal_leaves_a_wait_its_first_argument)
{
	const struct timeval patience = {.tv_sec = 600};
	const sigset_t awaited = block_signal(SIGUSR1);
	int ends[2];
	char byte = 0;

	OK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	OK(setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)));

	const pid_t child = start_child();

	if (child == 0) {
		EQUAL(read(ends[0], &byte, 1), 1);
		EQUAL(sigwaitinfo(&awaited, NULL), SIGUSR1);
		_exit(0);
	}
	for (int round = 0; round < 20; round++) {
		await_sleep(child);
		OK(kill(child, SIGWINCH));
		if (round == 10)
			EQUAL(write(ends[1], &byte, 1), 1);
	}
	OK(kill(child, SIGUSR1));
	EQUAL(outcome(child), 0);
}

static void do_nothing(int signal)
{
	(void)signal;
}

static void sleep_long(void)
{
	struct timespec left = {0};

	FAILS(nanosleep(&(struct timespec){.tv_sec = 600}, &left), EINTR);
	CHECK(left.tv_sec > 0 && left.tv_sec <= 600);
}

static void sleep_for_good(void)
{
	FAILS(pause(), EINTR);
}

static void wait_for_events(void)
{
	FAILS(epoll_wait((int)OK(epoll_create1(0)), &(struct epoll_event){0}, 1, -1), EINTR);
}

static void wait_for_lock(void)
{
	FAILS(flock((int)OK(open("lock", O_RDONLY)), LOCK_EX), EINTR);
}

static void make_four_files(void)
{
	for (int i = 0; i < 4; i++)
		put(text("file%d", i), "old");
}

/* The first write to a file of the host's has the tracer make calls in all who have it open. */
CASE_WITH(a_wait_outlasts_the_copying_of_an_open_file, make_four_files)
{
	void (*const waits[])(void) = {sleep_long, sleep_for_good, wait_for_events, wait_for_lock};

	handle_signal(SIGUSR1, do_nothing, 0);
	OK(flock((int)OK(open("lock", O_RDWR | O_CREAT, 0600)), LOCK_EX));
	for (size_t i = 0; i < ARRAY_LENGTH(waits); i++) {
		const char *name = text("file%zu", i);
		const struct gate opened = gate_new();
		const pid_t child = start_child();

		if (child == 0) {
			const int fd = (int)OK(open(name, O_RDONLY));

			gate_open(opened);
			waits[i]();
			SAME_TEXT(read_rest(fd), "new");
			_exit(0);
		}
		gate_pass(opened);
		await_sleep(child);
		EQUAL(write((int)OK(open(name, O_WRONLY)), "new", 3), 3);
		/* A sandbox's own work also counts as sleep, so the first signal may come early. */
		for (siginfo_t ended = {0}; ended.si_pid == 0; usleep(10000)) {
			OK(kill(child, SIGUSR1));
			OK(waitid(P_PID, (id_t)child, &ended, WEXITED | WNOHANG | WNOWAIT));
		}
		EQUAL(outcome(child), 0);
	}
}

static void *end_at_once(void *unused)
{
	return unused;
}

static int check_own_id(void *unused)
{
	char name[16] = "";

	(void)unused;
	return readlink("/proc/self", name, sizeof(name) - 1) < 0 ||
	       strtol(name, NULL, 10) != getpid();
}

/* The tracer takes the flag out of the call's first argument, and the filter must see that. */
CASE(a_child_that_asks_to_be_untraced_is_a_process_of_its_own)
{
	static char stack[65536] __attribute__((aligned(16)));

	/* If the call went uncounted, the child would be taken for another such thread. */
	join_thread(start_thread(end_at_once, NULL));
	EQUAL(outcome((pid_t)OK(
		      clone(check_own_id, stack + sizeof(stack), CLONE_UNTRACED | SIGCHLD, NULL))),
	      0);
}

#ifdef __aarch64__
/* Loads x0 to x30 from `x`, makes a call as the C library would, and stores them and the flags. */
void call_with_registers(uint64_t x[32]);
__asm__(".pushsection .text\n"
	"call_with_registers:\n"
	"	sub sp, sp, #112\n"
	"	.irp n,19,20,21,22,23,24,25,26,27,28,29,30\n"
	"	str x\\n, [sp, #8 * (\\n - 17)]\n"
	"	.endr\n"
	"	str x0, [sp]\n"
	"	.irp "
	"n,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,0\n"
	"	ldr x\\n, [x0, #8 * \\n]\n"
	"	.endr\n"
	"	cmp x9, x9\n"
	"	cbnz x8, 1f\n"
	"	mov x8, #48\n" /* faccessat */
	"1:	mov x9, x9\n"
	"	svc #0\n"
	"	str x0, [sp, #8]\n"
	"	mrs x0, nzcv\n"
	"	cmn x0, #4096\n"
	"	str x0, [sp, #-16]!\n"
	"	ldr x0, [sp, #16]\n"
	"	.irp "
	"n,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30\n"
	"	str x\\n, [x0, #8 * \\n]\n"
	"	.endr\n"
	"	ldr x1, [sp], #16\n"
	"	str x1, [x0, #8 * 31]\n"
	"	ldr x1, [sp, #8]\n"
	"	str x1, [x0]\n"
	"	.irp n,19,20,21,22,23,24,25,26,27,28,29,30\n"
	"	ldr x\\n, [sp, #8 * (\\n - 17)]\n"
	"	.endr\n"
	"	add sp, sp, #112\n"
	"	ret\n"
	".popsection\n");

static void check_registers(long number, long first, long second, long result)
{
	const uint64_t equal_flags = 0x60000000;
	uint64_t before[32] = {(uint64_t)first, (uint64_t)second};
	uint64_t after[32];

	for (int i = 5; i < 31; i++)
		before[i] = i == 8 ? (uint64_t)number : 0x1111111111110000 + (uint64_t)i;
	memcpy(after, before, sizeof(after));
	call_with_registers(after);
	EQUAL(after[0], result);
	for (int i = 1; i < 31; i++)
		EQUAL(after[i], before[i]);
	EQUAL(after[31], equal_flags);
}

/* The stub comes to answer the first two, the supervisor the third, and the loader the last. */
FILE_CASE(a_call_changes_only_its_result_register)
{
	for (int round = 0; round < 30; round++) {
		check_registers(SYS_faccessat, AT_FDCWD, (long)"file", 0);
		check_registers(SYS_faccessat, AT_FDCWD, (long)"missing", -ENOENT);
		check_registers(SYS_mkdirat, AT_FDCWD, (long)"dir", -EEXIST);
		check_registers(SYS_set_mempolicy, 0, 0, 0);
	}
}
#endif
