#include "launcher/run/digest_thread.h"

#include <pthread.h>

#include "base/seqpacket.h"
#include "policy/exec_rules.h"

static bool answer_one(struct host_fd channel)
{
	scoped_passed_fds files = {0};
	struct sha256 digest = {0};
	char byte;

	if (seqpacket_receive(channel, &byte, 1, &files, 0) <= 0)
		return false;

	const bool known = files.count == 1 &&
			   sha256_of_file(files.items[0], EXEC_LARGEST_PROGRAM, &digest) == 0;

	/* A short answer is a failure. */
	return seqpacket_send(channel, &digest, known ? sizeof(digest) : 1, NULL, 0) == 0;
}

static void *work(void *number)
{
	scoped_fd channel = {(int)(intptr_t)number};

	while (answer_one(channel))
		continue;
	return NULL;
}

int digester_start(struct host_fd *channel)
{
	scoped_fd ours = HOST_FD_NONE;
	pthread_t thread;
	int err = seqpacket_pair(&ours, channel);

	if (err == 0)
		err = -pthread_create(&thread, NULL, work, (void *)(intptr_t)ours.raw);
	if (err != 0)
		return err;
	host_fd_move(&ours);
	return -pthread_detach(thread);
}
