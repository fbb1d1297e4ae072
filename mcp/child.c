#include "mcp/child.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/deadline.h"
#include "base/escape.h"
#include "base/scoped.h"
#include "base/text.h"
#include "cli/status.h"

static void capture_add(struct capture *capture, const uint8_t *bytes, size_t size)
{
	const size_t first = MIN(size, CAPTURE_BYTES - capture->start.size);
	struct wire_writer *end = &capture->end;

	capture->size += size;
	wire_put_raw(&capture->start, bytes, first);
	wire_put_raw(end, bytes + first, size - first);
	if (end->size > CAPTURE_BYTES) {
		memmove(end->data, end->data + end->size - CAPTURE_BYTES, CAPTURE_BYTES);
		end->size = CAPTURE_BYTES;
	}
}

char *capture_text(const struct capture *capture)
{
	const uint64_t missing = capture->size - capture->start.size - capture->end.size;
	scoped_writer all = {0};

	wire_put_raw(&all, capture->start.data, capture->start.size);
	if (missing > 0)
		wire_print(&all, "\n[%ju bytes left out]\n", (uintmax_t)missing);
	wire_put_raw(&all, capture->end.data, capture->end.size);
	return escape_lines((const char *)all.data, all.size);
}

static int spawn(char *const *words, const struct host_fd streams[3], pid_t *pid)
{
	scoped_list argv = {0};
	posix_spawn_file_actions_t actions;
	int code = posix_spawn_file_actions_init(&actions);

	text_list_add(&argv, text_copy("cordon"));
	while (*words)
		text_list_add(&argv, text_copy(*words++));
	for (int number = 0; number < 3 && code == 0; number++)
		code = posix_spawn_file_actions_adddup2(&actions, streams[number].raw, number);
	if (code == 0)
		code = posix_spawn(pid, "/proc/self/exe", &actions, NULL, argv.items, environ);
	posix_spawn_file_actions_destroy(&actions);
	return -code;
}

/* Returns false at the deadline, or if the call is cancelled. */
static bool collect(struct child *child, struct host_fd output, struct host_fd errors,
		    uint64_t deadline)
{
	struct pollfd pipes[] = {{.fd = output.raw, .events = POLLIN},
				 {.fd = errors.raw, .events = POLLIN},
				 {.events = POLLIN}};
	struct pollfd *client = &pipes[2];
	uint8_t bytes[65536];

	while ((pipes[0].fd >= 0 || pipes[1].fd >= 0) && clock_now() < deadline &&
	       !child->inbox->is_cancelled) {
		client->fd = inbox_descriptor(child->inbox);
		if (poll(pipes, ARRAY_LENGTH(pipes), clock_until(deadline)) <= 0)
			continue;
		if (client->revents)
			inbox_read(child->inbox);
		for (size_t i = 0; &pipes[i] < client; i++) {
			const ssize_t size =
				pipes[i].revents ? read(pipes[i].fd, bytes, sizeof(bytes)) : 0;

			if (size > 0)
				capture_add(i == 0 ? &child->output : &child->errors, bytes,
					    (size_t)size);
			else if (pipes[i].revents)
				pipes[i].fd = -1;
		}
	}
	return pipes[0].fd < 0 && pipes[1].fd < 0;
}

static int open_pipe(struct host_fd *ours, struct host_fd *theirs)
{
	int ends[2] = {-1, -1};
	const int err = (int)checked(pipe2(ends, O_CLOEXEC));

	ours->raw = ends[0];
	theirs->raw = ends[1];
	return err;
}

static int start(char *const *words, struct wire_reader input, struct host_fd *output,
		 struct host_fd *errors, pid_t *pid)
{
	scoped_fd its_input = HOST_FD_NONE;
	scoped_fd its_output = HOST_FD_NONE;
	scoped_fd its_errors = HOST_FD_NONE;
	int err = host_fd_sealed("cordon-input", 0, input.next, input.left, &its_input);

	if (err == 0)
		err = (int)checked(lseek(its_input.raw, 0, SEEK_SET));
	if (err == 0)
		err = open_pipe(output, &its_output);
	if (err == 0)
		err = open_pipe(errors, &its_errors);
	return err < 0 ? err
		       : spawn(words, (struct host_fd[]){its_input, its_output, its_errors}, pid);
}

int child_run(struct child *child, char *const *words, struct wire_reader input, uint64_t patience)
{
	scoped_fd output = HOST_FD_NONE;
	scoped_fd errors = HOST_FD_NONE;
	pid_t pid = 0;
	int status = 0;
	const int err = start(words, input, &output, &errors, &pid);

	if (err != 0)
		return err;

	const bool in_time = collect(child, output, errors, clock_now() + patience);

	if (!in_time)
		kill(pid, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
	child->status =
		WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_SIGNAL_BASE + WTERMSIG(status);
	return in_time ? 0 : -ETIMEDOUT;
}

void child_free(struct child *child)
{
	wire_writer_free(&child->output.start);
	wire_writer_free(&child->output.end);
	wire_writer_free(&child->errors.start);
	wire_writer_free(&child->errors.end);
}
