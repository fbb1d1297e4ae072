#include "cli/streams.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "cli/say.h"
#include "cli/tty.h"

#ifndef PID_FS_MAGIC
#define PID_FS_MAGIC 0x50494446
#endif

enum {
	/* Input must hold any datagram, and output must fit in one. */
	INPUT_CHUNK = 65536,
	OUTPUT_CHUNK = 32768,
};

static const char *const stream_names[STREAM_COUNT] = {"input", "output", "error"};

int streams_fill_closed(void)
{
	for (int number = 0; number < STREAM_COUNT; number++)
		if (fcntl(number, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
			return last_error();
	return 0;
}

/* Depending on the kernel, these have no file type or claim to be regular. */
static bool is_kernel_object(struct host_fd fd)
{
	struct statfs system;

	return fstatfs(fd.raw, &system) == 0 &&
	       (system.f_type == ANON_INODE_FS_MAGIC || system.f_type == PID_FS_MAGIC ||
		system.f_type == NSFS_MAGIC);
}

enum stream_kind stream_classify(struct host_fd fd)
{
	int flags = fcntl(fd.raw, F_GETFL);
	struct stat status;

	if (fstat(fd.raw, &status) < 0 || (flags & O_PATH))
		return STREAM_HANDLE;
	switch (status.st_mode & S_IFMT) {
	case S_IFDIR:
		return STREAM_DIRECTORY;
	case S_IFSOCK: /* it could name an address, carry descriptors, or be shut down for others */
		return STREAM_RELAYED;
	case S_IFCHR:
		return isatty(fd.raw) ? STREAM_TERMINAL : STREAM_DIRECT;
	case S_IFREG:
		if (is_kernel_object(fd))
			return STREAM_HANDLE;
		/* `>>` grants appending, but the descriptor could also truncate and overwrite. */
		return (flags & O_APPEND) && (flags & O_ACCMODE) != O_RDONLY ? STREAM_RELAYED
									     : STREAM_DIRECT;
	case S_IFIFO:
	case S_IFBLK:
		return STREAM_DIRECT;
	default:
		return STREAM_HANDLE;
	}
}

struct streams streams_none(void)
{
	struct streams streams = {.guest_terminal = HOST_FD_NONE, .terminal = TERMINAL_NONE};

	for (int number = 0; number < STREAM_COUNT; number++) {
		streams.guest[number] = HOST_FD_NONE;
		streams.shared_flags[number] = -1;
		streams.relays[number] = (struct relay){.from = HOST_FD_NONE, .to = HOST_FD_NONE};
	}
	return streams;
}

static struct host_fd standard(int number)
{
	return (struct host_fd){number};
}

/* Some shells make their pipelines of sockets. */
static bool feeds_a_program(int number)
{
	struct stat status;

	return fstat(number, &status) == 0 &&
	       (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
}

static enum terminal_claim choose_claim(bool is_input)
{
	if (feeds_a_program(STDOUT_FILENO) || feeds_a_program(STDERR_FILENO))
		return is_input ? CLAIM_SPARE_LINES : CLAIM_NOTHING;
	return is_input ? CLAIM_KEYBOARD : CLAIM_ON_DEMAND;
}

/* The private terminal stands for that of the first stream to have one. Any other is relayed. */
static int open_terminal(struct streams *streams, enum stream_kind kinds[STREAM_COUNT])
{
	int first = -1;
	int last = -1;

	for (int number = 0; number < STREAM_COUNT; number++) {
		if (kinds[number] != STREAM_TERMINAL)
			continue;
		if (first < 0)
			first = number;
		if (tty_device(standard(number)) == tty_device(standard(first)))
			last = number;
		else
			kinds[number] = STREAM_RELAYED;
	}
	if (first < 0)
		return 0;

	int err = terminal_open(&streams->terminal, standard(first), standard(last),
				choose_claim(first == STDIN_FILENO));

	if (err < 0)
		return err;
	return pty_open_slave(streams->terminal.master, O_RDWR, &streams->guest_terminal);
}

static int open_relay(struct streams *streams, int number)
{
	struct relay *relay = &streams->relays[number];
	const bool inward = number == STDIN_FILENO;
	struct host_fd *near = inward ? &relay->to : &relay->from;
	struct host_fd *far = inward ? &relay->from : &relay->to;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return last_error();
	near->raw = ends[inward];
	streams->guest[number].raw = ends[!inward];
	relay->chunk = inward ? INPUT_CHUNK : OUTPUT_CHUNK;
	if (fcntl(near->raw, F_SETFL, O_NONBLOCK) < 0)
		return last_error();
	return stream_reopen(standard(number), inward ? O_RDONLY : O_WRONLY, far);
}

static bool outputs_are_one(void)
{
	struct stat output;
	struct stat error;

	return fstat(STDOUT_FILENO, &output) == 0 && fstat(STDERR_FILENO, &error) == 0 &&
	       output.st_dev == error.st_dev && output.st_ino == error.st_ino;
}

static int open_stream(struct streams *streams, int number, enum stream_kind kind)
{
	struct host_fd *guest = &streams->guest[number];

	if (kind == STREAM_TERMINAL)
		return host_fd_duplicate(streams->guest_terminal, guest);
	if (kind == STREAM_DIRECT) {
		streams->shared_flags[number] = fcntl(number, F_GETFL);
		return host_fd_duplicate(standard(number), guest);
	}
	/* One pipe keeps the two in order. */
	if (number == STDERR_FILENO && outputs_are_one())
		return host_fd_duplicate(streams->guest[STDOUT_FILENO], guest);
	return open_relay(streams, number);
}

int streams_open(struct streams *streams, enum relaying relaying, struct problem *problem)
{
	enum stream_kind kinds[STREAM_COUNT];

	for (int number = 0; number < STREAM_COUNT; number++) {
		kinds[number] = stream_classify(standard(number));
		if (kinds[number] == STREAM_DIRECT &&
		    relaying >= (number == STDIN_FILENO ? RELAY_ALL : RELAY_OUTPUT))
			kinds[number] = STREAM_RELAYED;
		if (kinds[number] == STREAM_DIRECTORY || kinds[number] == STREAM_HANDLE)
			return problem_set(
				problem, -EBADF,
				"standard %s is %s, which would lead out of the sandbox; "
				"redirect it to a file, a pipe or /dev/null",
				stream_names[number],
				kinds[number] == STREAM_DIRECTORY
					? "a directory"
					: "a handle to a path or a kernel object");
	}

	int err = open_terminal(streams, kinds);

	if (err < 0)
		return problem_set(
			problem, err,
			"cannot make a private terminal: %s; mount /dev/pts, or redirect "
			"standard input, output and error",
			strerror(-err));
	for (int number = 0; number < STREAM_COUNT; number++) {
		err = open_stream(streams, number, kinds[number]);
		if (err < 0)
			return problem_set(problem, err,
					   "cannot pass standard %s on: %s; check 'ulimit -n'",
					   stream_names[number], strerror(-err));
	}
	return 0;
}

/* A regular file is somebody's data, and no runner reads it. */
void streams_restrict(struct streams *streams, uint64_t limit, bool defuse)
{
	struct relay *errors = &streams->relays[outputs_are_one() ? STDOUT_FILENO : STDERR_FILENO];

	streams->allowance.limit = limit;
	streams->terminal.allowance = &streams->allowance;
	for (int number = STDOUT_FILENO; number < STREAM_COUNT; number++) {
		streams->relays[number].allowance = &streams->allowance;
		streams->relays[number].defuses = defuse && feeds_a_program(number);
	}
	if (defuse)
		say_defused(errors->defuses ? errors : NULL);
}

int streams_open_null(struct streams *streams)
{
	int err = 0;

	for (int number = 0; number < STREAM_COUNT && err == 0; number++)
		err = host_fd_open("/dev/null", O_RDWR, &streams->guest[number]);
	return err;
}

void streams_hand_over(struct streams *streams)
{
	host_fd_close(&streams->guest_terminal);
	for (int number = 0; number < STREAM_COUNT; number++)
		host_fd_close(&streams->guest[number]);
}

void streams_finish(struct streams *streams, uint64_t deadline)
{
	terminal_pause(&streams->terminal, deadline);
	relay_drain(&streams->relays[STDOUT_FILENO], deadline);
	relay_drain(&streams->relays[STDERR_FILENO], deadline);
	say_past_relay();
	for (int number = 0; number < STREAM_COUNT; number++) {
		int flags = streams->shared_flags[number];

		if (flags >= 0 && fcntl(number, F_GETFL) != flags)
			fcntl(number, F_SETFL, flags);
	}
}

void streams_close(struct streams *streams)
{
	say_past_relay();
	streams_hand_over(streams);
	terminal_close(&streams->terminal);
	for (int number = 0; number < STREAM_COUNT; number++)
		relay_close(&streams->relays[number]);
}
