/* An argument from its kind and its name in the table. */
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "protocol/loader.h"
#include "tests/fuzz/calls/calls.h"

enum {
	FILLED_WORDS = 20
};

uint64_t any_pid(struct dice *dice)
{
	const struct board *board = dice->board;
	pid_t worker = PICK(dice, board->workers);

	return ANY_OF(dice, 0, dice->pid, dice->pid, dice->tid, dice->tid, -dice->pid, worker,
		      worker, worker, -worker, board->canary, -board->canary, IMPOSSIBLE,
		      -IMPOSSIBLE, INT32_MIN);
}

void remember(struct recent *recent, int fd)
{
	recent->descriptors[recent->count++ % ARRAY_LENGTH(recent->descriptors)] = fd;
}

uint64_t recall(struct dice *dice, const struct recent *recent)
{
	return (uint64_t)PICK(dice, recent->descriptors);
}

uint64_t any_descriptor(struct dice *dice)
{
	if (one_in(dice, 20))
		return ANY_OF(dice, -1, AT_FDCWD, 255, IMPOSSIBLE, INT32_MIN);
	if (one_in(dice, 10))
		return FIRST_TRAPPED_FD + below(dice, 4);
	if (one_in(dice, 2))
		return below(dice, FIRST_DESCRIPTORS);
	return recall(dice, one_in(dice, 8) ? &dice->sockets : &dice->files);
}

/* Small, or negative: nothing between, with which a call could fill the disk or the memory. */
uint64_t any_size(struct dice *dice)
{
	if (one_in(dice, 16))
		return ANY_OF(dice, -1, -2, -PAGE, INT64_MIN);
	if (one_in(dice, 2))
		return below(dice, 200);
	return ANY_OF(dice, 0, 0, 1, 8, 16, 128, 256, PAGE - 1, PAGE, PAGE, 65536, 65537);
}

static uint64_t any_flag(struct dice *dice)
{
	if (one_in(dice, 5))
		return UINT64_C(1) << below(dice, 32);
	return ANY_OF(dice, 1, 1, 2, 2, 4, 8, 0x40, AT_SYMLINK_NOFOLLOW, AT_REMOVEDIR,
		      AT_SYMLINK_FOLLOW, O_NONBLOCK, AT_EMPTY_PATH, O_CLOEXEC);
}

uint64_t any_flags(struct dice *dice)
{
	uint64_t flags = 0;

	while (one_in(dice, 2))
		flags |= any_flag(dice);
	return flags;
}

static uint64_t any_word(struct dice *dice)
{
	if (one_in(dice, 3))
		return below(dice, 24) | (uint64_t)below(dice, 8) << 32;
	return ANY_OF(dice, 0, 0, 1, 1000, 999999, 1000000, 999999999, 1000000000, UTIME_NOW,
		      UTIME_OMIT, -1, INT32_MAX, INT64_MAX, INT64_MIN, (int64_t)dice->data);
}

uint64_t any_buffer(struct dice *dice)
{
	uint64_t words[FILLED_WORDS];
	unsigned style = below(dice, 4);

	for (size_t i = 0; i < ARRAY_LENGTH(words); i++)
		words[i] = style == 0 ? 0 : style == 1 ? below(dice, 4) : any_word(dice);
	return place_data(dice, words, sizeof(words));
}

uint64_t any_vector(struct dice *dice)
{
	uint64_t pieces[8][2];

	for (size_t i = 0; i < ARRAY_LENGTH(pieces); i++) {
		pieces[i][0] = one_in(dice, 16) ? bad_pointer(dice) : (uint64_t)dice->data;
		pieces[i][1] = any_size(dice);
	}
	return place_data(dice, pieces, sizeof(pieces));
}

/* Workers survive all of these but the first two. */
static uint64_t any_signal(struct dice *dice)
{
	if (one_in(dice, 40))
		return ANY_OF(dice, SIGKILL, SIGSTOP);
	return ANY_OF(dice, 0, 0, SIGUSR1, SIGTERM, SIGCHLD, SIGCONT, SIGCONT, SIGTSTP, SIGURG, 64,
		      65, -1);
}

/* A negative one holds a process id; see clock_getcpuclockid(3). */
static uint64_t any_clock(struct dice *dice)
{
	pid_t pid = (pid_t)any_pid(dice);

	if (pid < 0 || pid == IMPOSSIBLE)
		return below(dice, 13);
	return ~(uint64_t)pid << 3 | ANY_OF(dice, 0, 1, 2, 4, 5, 6);
}

static bool is_named(const struct syscall_argument *argument, const char *names)
{
	size_t length = strlen(argument->name);

	for (const char *at = names; (at = strstr(at, argument->name)); at++) {
		if ((at == names || at[-1] == ' ') && (at[length] == ' ' || !at[length]))
			return true;
	}
	return false;
}

static uint64_t any_int(struct dice *dice, const struct syscall_argument *argument)
{
	if (is_named(argument, "signal"))
		return any_signal(dice);
	if (is_named(argument, "clock"))
		return any_clock(dice);
	if (is_named(argument, "timer")) /* the first ones are the threads' ticks */
		return THREADS + below(dice, 4);
	if (is_named(argument, "id uid gid real effective saved"))
		return ANY_OF(dice, -1, -1, 0, getuid(), getuid(), IMPOSSIBLE);
	if (is_named(argument, "size length"))
		return any_size(dice);
	if (one_in(dice, 10))
		return ANY_OF(dice, -1, -2, 1025, 65536, INT32_MAX, INT32_MIN);
	return below(dice, one_in(dice, 4) ? 20 : 4);
}

static uint64_t any_mode(struct dice *dice)
{
	uint64_t type = ANY_OF(dice, 0, 0, 0, S_IFREG, S_IFIFO, S_IFSOCK, S_IFCHR, S_IFMT);

	return type | (one_in(dice, 8) ? below(dice, 010000) : 0755);
}

static uint64_t any_attribute_name(struct dice *dice)
{
	static const char *const names[] = {"user.a", "user.a",	   "user.b",
					    "user.",  "trusted.a", "a"};
	char name[300] = "";

	memset(name, 'x', one_in(dice, 16) ? 254 + below(dice, 4) : 0);

	const char *start = PICK(dice, names);

	mempcpy(name, start, strlen(start));
	return place_name(dice, name, strlen(name) + 1);
}

static uint64_t any_pointer(struct dice *dice, const struct syscall_argument *argument)
{
	if (is_named(argument, "vector"))
		return any_vector(dice);
	if (is_named(argument, "buffer status") && one_in(dice, 10))
		return playground_page(dice) + below(dice, PAGE);
	if (is_named(argument, "length"))
		return place_data(dice, &(uint32_t){(uint32_t)any_size(dice)}, sizeof(uint32_t));
	if (is_named(argument, "mask")) { /* never with the tick, which ends every wait */
		uint64_t mask[FILLED_WORDS] = {roll(dice) & UINT32_MAX};

		return place_data(dice, mask, sizeof(mask));
	}
	return any_buffer(dice);
}

uint64_t any_argument(struct dice *dice, const struct syscall_argument *argument)
{
	switch (argument->kind) {
	case ARGUMENT_INT:
		return any_int(dice, argument);
	case ARGUMENT_LONG:
		return any_size(dice);
	case ARGUMENT_FLAGS:
		return any_flags(dice);
	case ARGUMENT_MODE:
		return any_mode(dice);
	case ARGUMENT_FD:
		return any_descriptor(dice);
	case ARGUMENT_DIRFD:
		return one_in(dice, 3) ? any_descriptor(dice) : (uint64_t)AT_FDCWD;
	case ARGUMENT_PID:
		return any_pid(dice);
	case ARGUMENT_POINTER:
		return any_pointer(dice, argument);
	case ARGUMENT_PATH:
		return is_named(argument, "name") ? any_attribute_name(dice) : any_path(dice);
	}
	return IMPOSSIBLE;
}
