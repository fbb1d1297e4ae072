#include "launcher/run/detached_output.h"

#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

int detached_output_open(struct detached_output *output, struct host_fd sandbox, bool is_for_ci,
			 struct host_fd *guest)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return last_error();
	output->pipe.raw = ends[0];
	guest->raw = ends[1];
	output->sandbox = sandbox;
	output->is_for_ci = is_for_ci;
	output->error = output_log_create(sandbox, &output->log);
	return (int)checked(fcntl(output->pipe.raw, F_SETFL, O_NONBLOCK));
}

static void write_status(const struct detached_output *output)
{
	json_auto_t *status = json_pack("{s:O*, s:b, s:b, s:s?}", "step", output->step, "ci",
					output->is_for_ci, "open", host_fd_valid(output->pipe),
					"error", output->error ? strerror(-output->error) : NULL);

	if (output->step)
		output_log_write_status(output->sandbox, status);
}

/* A full disk must not stop the command, so the pipe is read whatever becomes of the bytes. */
static long store_chunk(struct detached_output *output)
{
	static uint8_t bytes[OUTPUT_LOG_CHUNK];
	const long size = checked(read(output->pipe.raw, bytes, sizeof(bytes)));

	if (size <= 0 || output->error)
		return size;
	output->error = output_log_append(&output->log, bytes, (size_t)size);
	if (output->error)
		write_status(output);
	return size;
}

bool detached_output_advance(struct detached_output *output)
{
	const long size = store_chunk(output);

	return size > 0 || size == -EAGAIN || size == -EINTR;
}

/* Only what waits now, since a process that the command has left may write for ever. */
static void catch_up(struct detached_output *output)
{
	int waiting = 0;

	ioctl(output->pipe.raw, FIONREAD, &waiting);
	for (long size = 1; waiting > 0 && size > 0; waiting -= (int)size)
		size = store_chunk(output);
}

void detached_output_note_step(struct detached_output *output, json_t *step)
{
	json_decref(output->step);
	output->step = json_incref(step);
	catch_up(output);
	write_status(output);
}

void detached_output_close(struct detached_output *output)
{
	if (!host_fd_valid(output->pipe))
		return;
	catch_up(output);
	host_fd_close(&output->pipe);
	host_fd_close(&output->log.file);
	write_status(output);
}

void detached_output_free(struct detached_output *output)
{
	host_fd_close(&output->pipe);
	host_fd_close(&output->log.file);
	json_decref(output->step);
	*output = DETACHED_OUTPUT_NONE;
}
