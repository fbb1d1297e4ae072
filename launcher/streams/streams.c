#include "launcher/streams/streams.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/deadline.h"
#include "base/scoped.h"
#include "base/text.h"
#include "cli/nonblocking.h"
#include "cli/say.h"
#include "launcher/terminal/tty.h"

#ifndef PID_FS_MAGIC
#define PID_FS_MAGIC 0x50494446
#endif

enum {
	MOST_COPIED_INPUT = 32 << 20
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

static bool is_same_file(struct host_fd left, struct host_fd right)
{
	struct stat first;
	struct stat second;

	return fstat(left.raw, &first) == 0 && fstat(right.raw, &second) == 0 &&
	       first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

/*
 * A descriptor that can write to a file can also truncate and overwrite it. So it is handed in only
 * if the file is empty, and neither a log (`>>`) nor the place for cordon's own lines.
 */
static bool could_erase(struct host_fd fd, int flags, const struct stat *status)
{
	return (flags & O_ACCMODE) != O_RDONLY &&
	       (status->st_size > 0 || (flags & O_APPEND) || is_same_file(fd, say_destination()));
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
		return could_erase(fd, flags, &status) ? STREAM_RELAYED : STREAM_DIRECT;
	case S_IFIFO:
	case S_IFBLK:
		return STREAM_DIRECT;
	default:
		return STREAM_HANDLE;
	}
}

struct streams streams_none(void)
{
	struct streams streams = {.guest_terminal = HOST_FD_NONE,
				  .input = INPUT_RELAY_NONE,
				  .input_file = HOST_FD_NONE,
				  .terminal = TERMINAL_NONE};

	for (int number = 0; number < STREAM_COUNT; number++) {
		streams.guest[number] = HOST_FD_NONE;
		streams.shared_flags[number] = -1;
		streams.relays[number] =
			(struct output_relay){.from = HOST_FD_NONE, .to = HOST_FD_NONE};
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
	if (tty_device(say_destination()) == tty_device(standard(first)))
		terminal_take_lines(&streams->terminal);
	return pty_open_slave(streams->terminal.master, O_RDWR, &streams->guest_terminal);
}

/* As after `1<>file`: what is written next would land on what the file holds. */
static bool would_overwrite(int number)
{
	const int flags = fcntl(number, F_GETFL);
	struct stat status;

	return fstat(number, &status) == 0 && S_ISREG(status.st_mode) && !(flags & O_APPEND) &&
	       (flags & O_ACCMODE) != O_RDONLY && lseek(number, 0, SEEK_CUR) < status.st_size;
}

static int open_output_relay(struct streams *streams, int number)
{
	struct output_relay *relay = &streams->relays[number];
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return last_error();
	relay->from.raw = ends[0];
	streams->guest[number].raw = ends[1];
	relay->filters = relay->filter.drop_queries = isatty(number);
	if (fcntl(relay->from.raw, F_SETFL, O_NONBLOCK) < 0 ||
	    (would_overwrite(number) && lseek(number, 0, SEEK_END) < 0))
		return last_error();

	const int err = stream_reopen(standard(number), O_WRONLY, &relay->to);

	/* Its reader has gone already. */
	if (err == 0 && poll_now(relay->to, 0))
		output_relay_close(relay);
	return err;
}

static int copy_input_file(size_t size, struct host_fd *out)
{
	if (size == 0 || size > MOST_COPIED_INPUT)
		return -EFBIG;

	scoped_free char *content = must_have(malloc(size));

	return pread(STDIN_FILENO, content, size, 0) == (ssize_t)size
		       ? host_fd_sealed("cordon-input", 0, content, size, out)
		       : -EIO;
}

/*
 * Something that reads and seeks like the file on standard input, and cannot change it. Programs
 * such as head(1) read too far and then seek back, which a pipe would not let them do.
 */
static int open_input_file(enum relaying relaying, struct host_fd *out)
{
	const off_t position = lseek(STDIN_FILENO, 0, SEEK_CUR);
	struct stat status;

	if (position < 0 || fstat(STDIN_FILENO, &status) < 0 ||
	    !(S_ISREG(status.st_mode) || S_ISBLK(status.st_mode)))
		return -ESPIPE;

	const int err = relaying == RELAY_ALL ? copy_input_file((size_t)status.st_size, out)
					      : host_fd_open("/proc/self/fd/0", O_RDONLY, out);

	return err < 0 ? err : (int)MIN(checked(lseek(out->raw, position, SEEK_SET)), 0);
}

static int open_input(struct streams *streams, enum relaying relaying)
{
	struct host_fd *guest = &streams->guest[STDIN_FILENO];

	if ((fcntl(STDIN_FILENO, F_GETFL) & O_ACCMODE) == O_WRONLY)
		return host_fd_open("/dev/null", O_RDONLY, guest);
	if (open_input_file(relaying, &streams->input_file) == 0)
		return host_fd_duplicate(streams->input_file, guest);
	host_fd_close(&streams->input_file);
	return input_relay_open(&streams->input, standard(STDIN_FILENO), guest);
}

static bool outputs_are_one(void)
{
	return is_same_file(standard(STDOUT_FILENO), standard(STDERR_FILENO));
}

static int open_stream(struct streams *streams, int number, enum stream_kind kind,
		       enum relaying relaying)
{
	struct host_fd *guest = &streams->guest[number];

	if (kind == STREAM_TERMINAL)
		return host_fd_duplicate(streams->guest_terminal, guest);
	if (kind == STREAM_DIRECT) {
		streams->shared_flags[number] = fcntl(number, F_GETFL);
		return host_fd_duplicate(standard(number), guest);
	}
	if (number == STDIN_FILENO)
		return open_input(streams, relaying);
	/* One pipe keeps the two in order. */
	if (number == STDERR_FILENO && outputs_are_one())
		return host_fd_duplicate(streams->guest[STDOUT_FILENO], guest);
	return open_output_relay(streams, number);
}

static bool is_writable_storage(struct host_fd fd)
{
	struct stat status;

	return (fcntl(fd.raw, F_GETFL) & O_ACCMODE) != O_RDONLY && fstat(fd.raw, &status) == 0 &&
	       (S_ISREG(status.st_mode) || S_ISBLK(status.st_mode));
}

static enum stream_kind choose_kind(int number, enum relaying relaying)
{
	const enum stream_kind kind = stream_classify(standard(number));
	const bool is_kept_out =
		number == STDIN_FILENO
			? relaying == RELAY_ALL || is_writable_storage(standard(number))
			: relaying >= RELAY_OUTPUT;

	/* act, and the runners that are built on it, read a step's orders from a terminal. */
	if (kind == STREAM_TERMINAL && relaying >= RELAY_OUTPUT && getenv("GITHUB_ACTIONS"))
		return STREAM_RELAYED;
	return kind == STREAM_DIRECT && is_kept_out ? STREAM_RELAYED : kind;
}

int streams_open(struct streams *streams, enum relaying relaying, struct problem *problem)
{
	enum stream_kind kinds[STREAM_COUNT];

	for (int number = 0; number < STREAM_COUNT; number++) {
		kinds[number] = choose_kind(number, relaying);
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
	/* The command would read what it has written, without end. */
	if (would_overwrite(STDOUT_FILENO) &&
	    is_same_file(standard(STDIN_FILENO), standard(STDOUT_FILENO)))
		return problem_set(problem, -EBADF,
				   "standard output would overwrite the file on standard input; "
				   "redirect it to another file");

	int err = open_terminal(streams, kinds);

	if (err < 0)
		return problem_set(
			problem, err,
			"cannot make a private terminal: %s; mount /dev/pts, or redirect "
			"standard input, output and error",
			strerror(-err));
	for (int number = 0; number < STREAM_COUNT; number++) {
		err = open_stream(streams, number, kinds[number], relaying);
		if (err < 0)
			return problem_set(problem, err,
					   "cannot pass standard %s on: %s; check 'ulimit -n'",
					   stream_names[number], strerror(-err));
	}
	return 0;
}

/* A regular file is somebody's data, and no runner reads it. */
void streams_restrict(struct streams *streams, uint64_t limit, bool for_ci)
{
	struct output_relay *errors =
		&streams->relays[outputs_are_one() ? STDOUT_FILENO : STDERR_FILENO];

	streams->output_limit.limit = limit;
	streams->terminal.output_limit = &streams->output_limit;
	for (int number = STDOUT_FILENO; number < STREAM_COUNT; number++) {
		streams->relays[number].output_limit = &streams->output_limit;
		streams->relays[number].escapes_for_ci =
			for_ci && (feeds_a_program(number) || streams->relays[number].filters);
	}
	if (for_ci)
		say_escape_for_ci(errors->escapes_for_ci
					  ? &(struct say_stream){&errors->to, &errors->escaper,
								 &errors->backlog}
					  : NULL);
}

void streams_allow_clipboard(struct streams *streams)
{
	streams->terminal.filter.may_set_clipboard = true;
	for (int number = STDOUT_FILENO; number < STREAM_COUNT; number++)
		streams->relays[number].filter.may_set_clipboard = true;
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

void streams_catch_up(struct streams *streams)
{
	terminal_catch_up(&streams->terminal);
	output_relay_catch_up(&streams->relays[STDOUT_FILENO]);
	output_relay_catch_up(&streams->relays[STDERR_FILENO]);
}

void streams_finish(struct streams *streams, uint64_t deadline)
{
	input_relay_close(&streams->input);
	if (host_fd_valid(streams->input_file))
		lseek(STDIN_FILENO, lseek(streams->input_file.raw, 0, SEEK_CUR), SEEK_SET);
	terminal_finish(&streams->terminal, deadline);
	output_relay_drain(&streams->relays[STDOUT_FILENO], deadline);
	output_relay_drain(&streams->relays[STDERR_FILENO], deadline);
	say_past_relay();
	for (int number = 0; number < STREAM_COUNT; number++) {
		int flags = streams->shared_flags[number];

		if (flags >= 0 && fcntl(number, F_GETFL) != flags)
			fcntl(number, F_SETFL, flags);
	}
}

static int check_output(const char *name, int err, struct problem *problem)
{
	if (err == 0 || err == -EPIPE || err == -ECONNRESET)
		return 0;
	if (err == -ETIMEDOUT)
		return problem_set(problem, err,
				   "some of the command's %s is lost, because nobody had read it "
				   "when the run had to end",
				   name);
	return problem_set(problem, err,
			   "cannot write the command's %s: %s; some of it is lost, so make room "
			   "or redirect it elsewhere",
			   name, strerror(-err));
}

int streams_check(const struct streams *streams, struct problem *problem)
{
	const struct terminal *terminal = &streams->terminal;
	int err = check_output("standard output", streams->relays[STDOUT_FILENO].backlog.error,
			       problem);

	if (err == 0)
		err = check_output("standard error", streams->relays[STDERR_FILENO].backlog.error,
				   problem);
	/* Other errors of a terminal are its hang-up. */
	if (err == 0 && terminal->shown.error == -ETIMEDOUT)
		err = check_output("output", terminal->shown.error, problem);
	if (err == 0 && streams->input.error < 0)
		err = problem_set(problem, streams->input.error,
				  "cannot read standard input: %s; the command got only a part",
				  strerror(-streams->input.error));
	return err;
}

void streams_close(struct streams *streams)
{
	input_relay_close(&streams->input);
	host_fd_close(&streams->input_file);
	say_past_relay();
	streams_hand_over(streams);
	terminal_close(&streams->terminal);
	for (int number = 0; number < STREAM_COUNT; number++)
		output_relay_close(&streams->relays[number]);
}
