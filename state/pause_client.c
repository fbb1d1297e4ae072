#include "state/pause_client.h"

#include <poll.h>
#include <unistd.h>

#include "base/deadline.h"
#include "base/seqpacket.h"
#include "protocol/control.h"
#include "protocol/pause.h"

enum {
	PATIENCE_MS = 60000,
	RETRY_MS = 10,
};

/* Returns -EBUSY if it is starting, ending or paused for another, and so worth asking again. */
static int try_pause(struct sandbox *sandbox, const struct control_request *request,
		     uint64_t deadline)
{
	scoped_fd connection = HOST_FD_NONE;
	scoped_passed_fds fds = {0};
	struct pause_answer answer;
	char byte;

	if (control_socket(sandbox->directory, false, &connection) < 0 ||
	    seqpacket_send(connection, request, sizeof(*request), NULL, 0) < 0 ||
	    !poll_until(connection, POLLIN, deadline) ||
	    seqpacket_receive(connection, &byte, sizeof(byte), &fds, 0) <= 0 || fds.count != 2 ||
	    !poll_until(fds.items[0], POLLIN, deadline) ||
	    seqpacket_receive(fds.items[0], &answer, sizeof(answer), NULL, 0) != sizeof(answer))
		return -EBUSY;
	if (answer.error < 0)
		return -ENODATA;
	sandbox->pause =
		(struct sandbox_pause){host_fd_move(&connection), host_fd_move(&fds.items[0]),
				       host_fd_move(&fds.items[1]), answer.first_id};
	return 0;
}

int sandbox_lock_or_pause(struct sandbox *sandbox)
{
	const struct control_request request = {.version = CONTROL_VERSION, .kind = CONTROL_PAUSE};
	const uint64_t deadline = clock_now() + PATIENCE_MS;

	for (;; poll(NULL, 0, RETRY_MS)) {
		int err = sandbox_lock(sandbox, true);

		if (err == -EBUSY)
			err = try_pause(sandbox, &request, deadline);
		if (err != -EBUSY)
			return err;
		if (clock_now() >= deadline)
			return -EAGAIN;
	}
}

int sandbox_pause(struct sandbox *sandbox)
{
	const struct control_request request = {
		.version = CONTROL_VERSION, .kind = CONTROL_PAUSE, .text = PAUSE_JOURNAL_ONLY};
	const uint64_t deadline = clock_now() + PATIENCE_MS;
	int err;

	while ((err = try_pause(sandbox, &request, deadline)) == -EBUSY && clock_now() < deadline)
		poll(NULL, 0, RETRY_MS);
	return err;
}

static void tell(const struct sandbox *sandbox, uint8_t word)
{
	if (sandbox_is_paused(sandbox))
		seqpacket_send(sandbox->pause.socket, &word, sizeof(word), NULL, 0);
}

void sandbox_note_sync(const struct sandbox *sandbox)
{
	tell(sandbox, PAUSE_FORGET_READS);
}

void sandbox_note_same_files(const struct sandbox *sandbox)
{
	tell(sandbox, PAUSE_SAME_FILES);
}

void sandbox_note_other_files(const struct sandbox *sandbox)
{
	tell(sandbox, PAUSE_OTHER_FILES);
}
