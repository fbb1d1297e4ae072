/*
 * The supervisor is exposed to guests, so this believes nothing that it says. The thread has the
 * Landlock rules that the supervisor would have had from the start, and the kernel applies them.
 */
#include "launcher/run/reader_thread.h"

#include <linux/capability.h>
#include <linux/landlock.h>
#include <linux/magic.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/confine.h"
#include "base/scoped.h"
#include "base/seqpacket.h"
#include "protocol/granted.h"

struct reader_thread {
	struct ruleset ruleset; /* none without Landlock, where the supervisor needs no help */
	struct host_fd socket;
	pthread_t id;
};

/* A procfs below a granted path would give this thread the launcher's own memory. */
static int reopen(struct host_fd pin, int flags, struct host_fd *out)
{
	char path[32];
	struct stat status;
	struct statfs system;

	if (fstat(pin.raw, &status) < 0 || fstatfs(pin.raw, &system) < 0 ||
	    !(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)) ||
	    system.f_type == PROC_SUPER_MAGIC)
		return -EACCES;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", pin.raw);
	return host_fd_open(path, O_RDONLY | (flags & OPEN_STATUS_FLAGS), out);
}

static bool answer_one(struct host_fd socket)
{
	scoped_passed_fds pin = {0};
	scoped_passed_fds file = {0};
	int32_t word = 0;

	if (seqpacket_receive(socket, &word, sizeof(word), &pin, 0) != sizeof(word))
		return false;
	word = pin.count == 1 ? reopen(pin.items[0], word, &file.items[0]) : -EMFILE;
	file.count = word == 0;
	return seqpacket_send(socket, &word, sizeof(word), &file, 0) == 0;
}

static bool confine(struct reader_thread *thread)
{
	return host_fd_valid(thread->ruleset.fd) &&
	       confine_keep_capabilities(getuid() == 0 ? CAP_TO_MASK(CAP_DAC_READ_SEARCH) : 0) ==
		       0 &&
	       prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
	       confine_enforce(&thread->ruleset, 0) == 0;
}

static void *work(void *self)
{
	struct reader_thread *thread = self;

	if (confine(thread))
		while (answer_one(thread->socket))
			continue;
	shutdown(thread->socket.raw, SHUT_RDWR);
	return NULL;
}

static int make_ruleset(const struct text_list *paths, struct ruleset *out)
{
	const int abi = confine_landlock_abi();
	int err = abi > 0 ? confine_create_ruleset(abi, false, out) : 0;

	for (size_t i = 0; abi > 0 && i < paths->count && err == 0; i++) {
		scoped_fd place = HOST_FD_NONE;

		if (host_fd_open(paths->items[i], O_PATH | O_NOFOLLOW, &place) == 0)
			err = confine_allow(out, place,
					    LANDLOCK_ACCESS_FS_READ_FILE |
						    LANDLOCK_ACCESS_FS_READ_DIR);
	}
	return err;
}

static void release(struct reader_thread *thread)
{
	host_fd_close(&thread->ruleset.fd);
	host_fd_close(&thread->socket);
	free(thread);
}

int reader_thread_start(const struct text_list *paths, struct host_fd *socket,
			struct reader_thread **out)
{
	struct reader_thread *thread = must_have(malloc(sizeof(*thread)));
	scoped_fd theirs = HOST_FD_NONE;

	*thread = (struct reader_thread){.ruleset.fd = HOST_FD_NONE, .socket = HOST_FD_NONE};

	int err = make_ruleset(paths, &thread->ruleset);

	if (err == 0)
		err = seqpacket_pair(&thread->socket, &theirs);
	if (err == 0)
		err = -pthread_create(&thread->id, NULL, work, thread);
	if (err != 0) {
		release(thread);
		return err;
	}
	*socket = host_fd_move(&theirs);
	*out = thread;
	return 0;
}

void reader_thread_stop(struct reader_thread **owner)
{
	struct reader_thread *thread = move_pointer(owner);

	if (!thread)
		return;
	shutdown(thread->socket.raw, SHUT_RDWR);
	pthread_join(thread->id, NULL);
	release(thread);
}
