/*
 * `cordon read` and `cordon write`. The MCP server's file program does the work as a guest, so they
 * can do no more than a command can, and need nothing of the sandbox's system.
 */
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/deadline.h"
#include "base/scoped.h"
#include "cli/say.h"
#include "cli/status.h"
#include "launcher/commands/commands.h"
#include "mcp/sandbox/file_program.h"
#include "mcp/sandbox/home.h"
#include "protocol/file_tools.h"
#include "protocol/job.h"

enum {
	STATUS_REFUSED = 1,
	STATUS_MISSING = 2,
	LARGEST_INPUT = 1 << 30,
};

struct transfer {
	const char *verb;
	bool is_executable;
	struct remote remote;
	char *path;
	struct host_fd output; /* the program's */
	int wait_status;
	struct problem problem;
};

/* All of it is read first, so that a file which would not fit leaves the old one as it is. */
static int take_input(struct host_fd *out)
{
	scoped_free char *content = NULL;
	const ssize_t size =
		host_fd_read_all((struct host_fd){STDIN_FILENO}, LARGEST_INPUT, &content);

	return size < 0 ? (int)size : host_fd_sealed("cordon-input", 0, content, (size_t)size, out);
}

static int open_output(struct host_fd *ours, struct host_fd *theirs)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return last_error();
	ours->raw = ends[0];
	theirs->raw = ends[1];
	return 0;
}

static int submit(struct transfer *transfer)
{
	const bool writes = text_equal(transfer->verb, "write");
	char *operation = !writes ? "get" : transfer->is_executable ? "put-executable" : "put";
	scoped_passed_fds fds = {{HOST_FD_NONE, HOST_FD_NONE, HOST_FD_NONE, HOST_FD_NONE},
				 JOB_TERMINAL_FD};
	struct host_fd *streams = fds.items + JOB_FIRST_STREAM_FD;
	int err = writes ? take_input(&streams[STDIN_FILENO])
			 : host_fd_open("/dev/null", O_RDONLY, &streams[STDIN_FILENO]);

	if (err == 0)
		err = control_describe_job(
			"", (char *[]){FILE_PROGRAM_PATH, operation, transfer->path, NULL}, NULL,
			&fds.items[JOB_DESCRIPTION_FD]);
	if (err == 0)
		err = open_output(&transfer->output, &streams[STDOUT_FILENO]);
	if (err == 0)
		err = file_program_open(&streams[STDERR_FILENO]);
	if (err < 0)
		return problem_set(&transfer->problem, err, "cannot %s '%s': %s; %s",
				   transfer->verb, transfer->path, strerror(-err),
				   err == -EFBIG ? "show a file above 1 GiB with --allow-read"
						 : "check the input, and 'ulimit -n'");
	return remote_request(&transfer->remote, (struct control_request){.kind = CONTROL_EXEC},
			      &fds, &transfer->problem);
}

static int relay_piece(struct transfer *transfer)
{
	static char piece[64 << 10];
	const long size = checked(read(transfer->output.raw, piece, sizeof(piece)));
	const int err =
		size > 0 ? host_fd_write_all((struct host_fd){STDOUT_FILENO}, piece, (size_t)size)
			 : (int)size;

	if (size == 0)
		host_fd_close(&transfer->output);
	return err == 0 ? 0
			: problem_set(&transfer->problem, err,
				      "cannot pass on '%s': %s; send it to a place with room",
				      transfer->path, strerror(-err));
}

/* Returns 1 once the program has ended. */
static int take_event(struct transfer *transfer)
{
	struct supervisor_event event;
	struct wire_reader tail;

	if (supervisor_next_event(transfer->remote.socket, &event, &tail) <= 0)
		return problem_set(&transfer->problem, -EPIPE,
				   "cannot %s '%s': sandbox %s has ended; start it again",
				   transfer->verb, transfer->path, transfer->remote.name);
	if (event.kind == EVENT_NOTICE)
		say("%s", event.object);
	if (event.kind == EVENT_NOT_STARTED)
		return problem_set(&transfer->problem, -event.code,
				   "cannot start the program that would %s '%s': %s; see that the "
				   "sandbox's first directory exists, and that --allow-exec and "
				   "--pids leave room for it",
				   transfer->verb, transfer->path, strerror(event.code));
	transfer->wait_status = event.code;
	return event.kind == EVENT_JOB_ENDED;
}

/* Output comes first, so none is left when the end is heard of. */
static int await_end(struct transfer *transfer)
{
	int result = 0;

	while (result == 0) {
		struct pollfd watches[] = {{.fd = transfer->output.raw, .events = POLLIN},
					   {.fd = transfer->remote.socket.raw, .events = POLLIN}};

		if (poll(watches, ARRAY_LENGTH(watches), -1) <= 0)
			continue;
		if (host_fd_valid(transfer->output) && poll_now(transfer->output, POLLIN))
			result = relay_piece(transfer);
		else
			result = take_event(transfer);
	}
	return result < 0 ? result : 0;
}

static const char *remedy_for(int code)
{
	switch (code) {
	case ENOENT:
		return "check the path, which starts at the sandbox's first directory";
	case EISDIR:
	case ESPIPE:
	case ENXIO:
		return "name a regular file";
	case ENOSPC:
	case EDQUOT:
		return "remove other files, or raise --disk";
	default:
		return "name a file that a command in the sandbox could use";
	}
}

static int explain(struct transfer *transfer)
{
	if (WIFSIGNALED(transfer->wait_status)) {
		say("cannot %s '%s': the program that does so was killed; try again while no "
		    "command or limit interferes",
		    transfer->verb, transfer->path);
		return STATUS_FAILED;
	}

	const int code = WEXITSTATUS(transfer->wait_status);

	if (code == 0)
		return 0;
	say("cannot %s '%s': %s; %s", transfer->verb, transfer->path,
	    code == ESPIPE ? "it is no regular file" : strerror(code), remedy_for(code));
	return code == ENOENT ? STATUS_MISSING : STATUS_REFUSED;
}

static int choose_path(struct transfer *transfer, const char *path)
{
	const bool is_in_home = text_starts(path, "~/");
	scoped_free char *home =
		is_in_home ? home_of_guests(transfer->remote.name, &transfer->problem) : NULL;

	if (is_in_home && !home)
		return -ENOENT;
	transfer->path = home ? text_format("%s%s", home, path + 1) : text_copy(path);
	return 0;
}

static int perform(struct transfer *transfer, const struct text_list *words)
{
	if (words->count < 1 || words->count > 2)
		return problem_set(&transfer->problem, -EINVAL,
				   "give one path; the usage is: cordon %s [NAME] PATH",
				   transfer->verb);

	int err = remote_connect_to_running(
		&transfer->remote, words->count == 2 ? words->items[0] : NULL, &transfer->problem);

	if (err == 0)
		err = choose_path(transfer, words->items[words->count - 1]);
	if (err == 0)
		err = submit(transfer);
	return err < 0 ? err : await_end(transfer);
}

static int transfer_main(const struct command *command, char **argv)
{
	struct transfer transfer = {
		.verb = command->name, .remote = REMOTE_NONE, .output = HOST_FD_NONE};
	scoped_list words = {0};
	int status = 0;

	if (!command_parse_mixed(command, argv, &transfer, &words, &status))
		return status;
	if (command == &read_command && isatty(STDOUT_FILENO)) {
		say("a guest's file could hold control sequences, so it is not sent to a terminal; "
		    "redirect it, or pipe it into 'less'");
		return STATUS_FAILED;
	}
	if (perform(&transfer, &words) < 0) {
		say("%s", transfer.problem.text);
		status = STATUS_FAILED;
	} else {
		status = explain(&transfer);
	}
	remote_close(&transfer.remote);
	host_fd_close(&transfer.output);
	free(transfer.path);
	return status;
}

static int read_main(char **argv)
{
	return transfer_main(&read_command, argv);
}

static int write_main(char **argv)
{
	return transfer_main(&write_command, argv);
}

const struct command read_command = {
	.name = "read",
	.summary = "copy a file of a running sandbox to standard output",
	.main = read_main,
	.usage = "[NAME] PATH",
	.description =
		"Prints the file that a running sandbox has at PATH, which may start with ~/.\n"
		"The exit status is 2 if there is no such file, and 1 if a command in there\n"
		"could not read it either.",
	.settings = (const struct setting[]){{0}},
};

const struct command write_command = {
	.name = "write",
	.summary = "copy standard input to a file of a running sandbox",
	.main = write_main,
	.usage = "[OPTION...] [NAME] PATH",
	.description = "Writes standard input to PATH in a running sandbox, and makes the missing\n"
		       "directories. PATH may start with ~/. The exit status is 1 if a command in\n"
		       "there could not write it either.",
	.settings = (const struct setting[]){{"executable", 'x', SETTING_FLAG,
					      offsetof(struct transfer, is_executable), NULL,
					      "make the file executable"},
					     {0}},
};
