/* A process whose threads make calls until it is killed. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#include "arch/call_site.h"
#include "tests/fuzz/calls/calls.h"
#include "tests/guest/own_call.h"

enum {
	CALLS_PER_THREAD = 5000,
	CLONES_PER_THREAD = 8,
	TICK_NS = 3 * 1000 * 1000,
	TWIN_STACK_BYTES = 256 << 10,
	FULL_WEIGHT = 256,
};

/* How often a call comes up, out of FULL_WEIGHT. Those that the supervisor sees matter most. */
static unsigned weight_of(const struct dice *dice, long number)
{
	const struct syscall_row *row = &syscall_table[number];

	switch (number) {
	case SYS_rt_sigreturn: /* it would jump to anywhere; every tick ends in a true one */
		return 0;
	case SYS_exit: /* these end the worker, or leave it little to do */
	case SYS_exit_group:
	case SYS_close_range:
#ifdef SYS_arch_prctl
	case SYS_arch_prctl:
#endif
		return 1;
	case SYS_clone:
#ifdef SYS_fork
	case SYS_fork:
	case SYS_vfork:
#endif
		return dice->clones < CLONES_PER_THREAD ? 16 : 0;
	case SYS_setuid: /* a task with other credentials goes without the stub */
	case SYS_setgid:
	case SYS_setreuid:
	case SYS_setregid:
	case SYS_setresuid:
	case SYS_setresgid:
	case SYS_setfsuid:
	case SYS_setfsgid:
	case SYS_setgroups:
	case SYS_capset:
		return dice->place < THREADS ? 0 : 64;
	case SYS_sync: /* these wait for the disk */
	case SYS_syncfs:
	case SYS_fsync:
	case SYS_fdatasync:
		return 4;
#ifdef SYS_open
	case SYS_open:
#endif
	case SYS_openat:
	case SYS_fcntl:
		return FULL_WEIGHT;
	default:
		break;
	}
	if (dice->board->narrowing.calls[number].fate || syscall_may(row, SYSCALL_SERVE) ||
	    syscall_may(row, SYSCALL_CONTINUE) || syscall_may(row, SYSCALL_TRACE))
		return 64;
	/* Linux lets some of the numbers in this gap past every filter, and kills who calls them.
	 */
	if (number > SYS_rseq && number < SYS_pidfd_send_signal)
		return 0;
	return syscall_may(row, SYSCALL_PASS) ? 24 : 1;
}

static void meet_a_rule(struct dice *dice, const struct syscall_row *row, struct call *call)
{
	const struct syscall_rule *rule = &row->rules[below(dice, row->rule_count)];

	for (size_t i = 0; i < ARRAY_LENGTH(rule->tests); i++) {
		uint64_t *argument = &call->arguments[rule->tests[i].argument];

		*argument = (*argument & ~rule->tests[i].mask) | rule->tests[i].value;
	}
}

/* The kernel reads only the lower half of these, and so must the filter and the supervisor. */
static bool is_narrow(enum syscall_argument_kind kind)
{
	return kind != ARGUMENT_LONG && kind != ARGUMENT_POINTER && kind != ARGUMENT_PATH;
}

static struct call draw_call(struct dice *dice)
{
	struct call call;

	do
		call.number = below(dice, SYSCALL_LIMIT);
	while (below(dice, FULL_WEIGHT) >= weight_of(dice, call.number));

	const struct syscall_row *row = &syscall_table[call.number];

	for (size_t i = 0; i < ARRAY_LENGTH(call.arguments); i++)
		call.arguments[i] = syscall_arguments(row)[i].name[0]
					    ? any_argument(dice, &syscall_arguments(row)[i])
					    : IMPOSSIBLE;
	if (!syscall_arguments(row)[0].name[0])
		return call;
	if (row->rule_count > 0 && !one_in(dice, 4))
		meet_a_rule(dice, row, &call);
	shape_call(dice, &call);
#ifdef LOADER_RETURN_CALL
	/* Like rt_sigreturn, it would jump to anywhere. Every emulated call ends in a true one. */
	if (call.number == LOADER_RETURN_CALL && call.arguments[0] == LOADER_RETURN_MARK)
		call.arguments[0] ^= UINT64_C(1) << below(dice, 64);
#endif
	for (size_t i = 0; i < ARRAY_LENGTH(call.arguments) && syscall_arguments(row)[i].name[0];
	     i++) {
		if (is_narrow(syscall_arguments(row)[i].kind) && one_in(dice, 32))
			call.arguments[i] ^= roll(dice) << 32;
	}
	return call;
}

static bool makes_a_task(long number)
{
#ifdef SYS_fork
	if (number == SYS_fork || number == SYS_vfork)
		return true;
#endif
	return number == SYS_clone;
}

/* The stub takes over the C library's syscall(2) after a few calls that it could answer. */
static bool is_led_to_stub(void)
{
#if defined(__x86_64__)
	const char *call = memmem((const void *)syscall, 48, "\x0f\x05", SITE_CALL_BYTES);

	return call && call[-SITE_JUMP_BYTES] == '\xe9';
#elif defined(__aarch64__)
	const char *call = memmem((const void *)syscall, 48, "\x01\0\0\xd4", SITE_CALL_BYTES);

	return call && (call[-1] & 0xfc) == 0x14; /* b */
#endif
}

static long make_call_through_library(struct board *board, const struct call *call)
{
	const uint64_t *raw = call->arguments;
	const long result = syscall(call->number, raw[0], raw[1], raw[2], raw[3], raw[4], raw[5]);

	board->through_stub += is_led_to_stub();
	return result == -1 ? -errno : result;
}

static void note_descriptor(struct dice *dice, long number, int fd)
{
	static const long openers[] = {
#ifdef SYS_open
		SYS_open,	SYS_creat,
#endif
		SYS_openat,	SYS_dup,	   SYS_memfd_create,
		SYS_pidfd_open, SYS_epoll_create1, SYS_timerfd_create,
		SYS_eventfd2,
	};

	if (number == SYS_socket || number == SYS_accept || number == SYS_accept4)
		remember(&dice->sockets, fd);
	for (size_t i = 0; i < ARRAY_LENGTH(openers); i++) {
		if (number == openers[i])
			remember(&dice->files, fd);
	}
}

static const char *find_fault(struct dice *dice, const struct call *call, long result)
{
	struct syscall_verdict verdict =
		syscall_verdict_under(&dice->board->narrowing, call->number, call->arguments);

	/* An outer filter, such as a container's, may answer first. */
	if (verdict.action == SYSCALL_REFUSE && result != -verdict.error && result != -EPERM &&
	    result != -ENOSYS)
		return "was not refused as the table says";
	/* F_GETOWN gives a group as a negative number, and any number can be a timer's slack. */
	if (result < -EHWPOISON && call->number != SYS_fcntl &&
	    (call->number != SYS_prctl || (int)call->arguments[0] != PR_GET_TIMERSLACK))
		return "returned something that is neither a result nor an errno";
	if (result > 0 && memory_holds(dice, dice->board->secret))
		return "read a secret";
	return NULL;
}

static void take_turn(struct dice *dice)
{
	struct board *board = dice->board;
	struct call call = draw_call(dice);
	/* The other threads may be a worker and its twin, which share one errno. */
	long result =
		makes_a_task(call.number) || dice->place % THREADS != THREADS - 1
			? make_own_call(call.number, call.arguments, makes_a_task(call.number))
			: make_call_through_library(board, &call);
	const char *fault = find_fault(dice, &call, result);

	if (fault && !board->complaint) {
		board->complaint_call = call.number;
		board->complaint_argument = call.arguments[0];
		board->complaint_result = result;
		board->complaint = fault;
	}
	board->total++;
	board->made[call.number]++;
	if (result < 0)
		return;
	board->succeeded[call.number]++;
	dice->clones += makes_a_task(call.number);
	note_descriptor(dice, call.number, (int)result);
	note_ipc_id(dice, call.number, (int)result);
}

/* It ends whatever wait a call begins, and lands in the middle of others. */
static void start_tick(const struct dice *dice)
{
	struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = TICK_SIGNAL};
	timer_t timer;

	event._sigev_un._tid = dice->tid;
	if (timer_create(CLOCK_MONOTONIC, &event, &timer) == 0) {
		timer_settime(timer, 0, &(struct itimerspec){{0, TICK_NS}, {0, TICK_NS}}, NULL);
	} else {
		dice->board->untimed[dice->place].pid = dice->pid;
		dice->board->untimed[dice->place].tid = dice->tid;
	}
}

static void *make_calls(void *self)
{
	struct dice *dice = self;

	dice->pid = getpid();
	dice->tid = gettid();
	open_first_sockets(dice);
	start_tick(dice);
	for (int i = 0; i < CALLS_PER_THREAD; i++)
		take_turn(dice);
	_exit(0);
}

static void do_nothing(int signal)
{
	(void)signal;
}

static void survive_signals(void)
{
	static const int signals[] = {TICK_SIGNAL, SIGHUP,    SIGINT,  SIGUSR1, SIGTERM,
				      SIGPIPE,	   SIGALRM,   SIGXFSZ, SIGXCPU, SIGIO,
				      SIGTSTP,	   SIGVTALRM, SIGPROF, 64};

	for (size_t i = 0; i < ARRAY_LENGTH(signals); i++)
		sigaction(signals[i], &(struct sigaction){.sa_handler = do_nothing}, NULL);
}

/* Standard input stays: it is a canary. Any of the names may be a FIFO by now. */
static void open_first_files(void)
{
	int ends[2];

	close(STDOUT_FILENO);
	close(STDERR_FILENO);
	open(".", O_RDONLY);
	open("dir", O_RDONLY | O_NONBLOCK);
	open("dir", O_PATH);
	open("dir/inner", O_RDONLY | O_NONBLOCK);
	open("file", O_RDONLY | O_NONBLOCK);
	open("c", O_RDWR | O_CREAT | O_NONBLOCK, 0755);
	open("link", O_PATH | O_NOFOLLOW);
	/* No path names this one, so it stays the host's for long enough to be locked there. */
	flock(open("db", O_RDONLY | O_NONBLOCK), LOCK_SH | LOCK_NB);
	if (pipe(ends) < 0)
		_exit(0);
}

static int be_twin(void *dice)
{
	make_calls(dice);
	return 0;
}

/* A process that shares the worker's memory. The kernel puts its id on the board at once. */
static void start_twin(struct dice *dice, _Atomic pid_t *id)
{
	static char stack[TWIN_STACK_BYTES];

	dice->sibling = getpid();
	clone(be_twin, stack + sizeof(stack),
	      CLONE_VM | CLONE_FILES | CLONE_PARENT | CLONE_PARENT_SETTID | SIGCHLD, dice, id);
}

void work(struct board *board, int index, uint64_t seed)
{
	static struct dice all[THREADS];
	pthread_t thread;

	survive_signals();
	open_first_files();
	for (int i = 0; i < THREADS; i++) {
		all[i] = (struct dice){
			.state = seed + (uint64_t)i, .board = board, .place = index * THREADS + i};
		memory_map(&all[i], i);
	}
	for (int i = 1; i < THREADS; i++) {
		if (i == 1 && one_in(&all[0], 2))
			start_twin(&all[i], &board->workers[WORKERS + index]);
		else
			pthread_create(&thread, NULL, make_calls, &all[i]);
	}
	make_calls(&all[0]);
	_exit(0);
}
