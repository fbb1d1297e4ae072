#include "launcher/run/terminal_thread.h"

#include <fcntl.h>
#include <linux/major.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/sysmacros.h>

#include "base/confine.h"
#include "base/number.h"
#include "base/proc_stat.h"
#include "base/scoped.h"
#include "base/seqpacket.h"
#include "base/stat.h"
#include "protocol/terminals.h"

enum {
	OPEN_SLAVES_TEXT_LIMIT = 8 << 20,
	STAT_TEXT_LIMIT = 4096,
	PTMX_MINOR = 2,
};

/*
 * The host gives a closed terminal's number to someone else. The descriptor is of the old one's
 * inode, which is unlinked then and can never be opened again. But the number stays taken while the
 * slave is open. To count those, each description of a slave is put in an epoll set, which the
 * kernel takes it out of at its last close.
 */
struct terminal {
	unsigned number;
	struct host_fd slave; /* O_PATH */
};

static struct {
	pthread_mutex_t lock;
	struct host_fd open_slaves;
	size_t count;
	struct terminal list[TERMINAL_LIMIT];
} terminals = {.lock = PTHREAD_MUTEX_INITIALIZER, .open_slaves = {-1}};

static bool still_exists(const struct terminal *terminal, struct statx *status)
{
	return stat_descriptor(terminal->slave, status) == 0 && status->stx_nlink > 0;
}

static int note_open_slave(struct host_fd slave, unsigned number)
{
	struct epoll_event event = {.data.u64 = number};
	int err = host_fd_valid(terminals.open_slaves)
			  ? 0
			  : host_fd_adopt(epoll_create1(EPOLL_CLOEXEC), &terminals.open_slaves);

	return err < 0 ? err
		       : (int)checked(epoll_ctl(terminals.open_slaves.raw, EPOLL_CTL_ADD, slave.raw,
						&event));
}

static int describe_open_slaves(char **text)
{
	scoped_fd file = HOST_FD_NONE;
	char path[sizeof("/proc/self/fdinfo/") + sizeof(struct decimal)];

	if (!host_fd_valid(terminals.open_slaves))
		return 0;
	snprintf(path, sizeof(path), "/proc/self/fdinfo/%d", terminals.open_slaves.raw);

	int err = host_fd_open(path, O_RDONLY, &file);

	return err < 0 ? err : (int)host_fd_read_all(file, OPEN_SLAVES_TEXT_LIMIT, text);
}

static bool is_among(const char *open_slaves, const struct terminal *terminal)
{
	char field[32];

	snprintf(field, sizeof(field), "data: %16x ", terminal->number);
	return open_slaves && strstr(open_slaves, field);
}

static void forget_closed(void)
{
	scoped_free char *open_slaves = NULL;
	struct statx status;

	if (describe_open_slaves(&open_slaves) < 0)
		return;
	for (size_t i = terminals.count; i-- > 0;) {
		if (!still_exists(&terminals.list[i], &status) &&
		    !is_among(open_slaves, &terminals.list[i])) {
			host_fd_close(&terminals.list[i].slave);
			terminals.list[i] = terminals.list[--terminals.count];
		}
	}
}

/* Guests must not use up the launcher's descriptors. */
static size_t most_terminals(void)
{
	struct rlimit files = {0};

	getrlimit(RLIMIT_NOFILE, &files);
	return MIN(files.rlim_cur / 4, TERMINAL_LIMIT);
}

static int add_terminal(struct host_fd *slave)
{
	struct statx status;
	const int err = stat_descriptor(*slave, &status);

	if (err < 0)
		return err;
	forget_closed();
	if (terminals.count >= most_terminals())
		return -ENOSPC;
	terminals.list[terminals.count++] =
		(struct terminal){status.stx_rdev_minor, host_fd_move(slave)};
	return 0;
}

static int reopen(struct host_fd fd, int flags, struct host_fd *out)
{
	char path[sizeof("/proc/self/fd/") + sizeof(struct decimal)];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd.raw);
	return host_fd_open(path, flags, out);
}

int terminal_thread_add(struct host_fd slave)
{
	scoped_fd pin = HOST_FD_NONE;
	int err = reopen(slave, O_PATH, &pin);

	pthread_mutex_lock(&terminals.lock);
	if (err == 0)
		err = add_terminal(&pin);
	pthread_mutex_unlock(&terminals.lock);
	return err;
}

static int list_terminals(struct terminal_answer *answer)
{
	struct statx status;
	int count = 0;

	for (size_t i = 0; i < terminals.count; i++) {
		if (!still_exists(&terminals.list[i], &status))
			continue;
		answer->list[count].number = terminals.list[i].number;
		answer->list[count++].inode = status.stx_ino;
	}
	return count;
}

static int open_slave(unsigned number, int flags, struct host_fd *out)
{
	struct statx status;

	for (size_t i = 0; i < terminals.count; i++) {
		if (terminals.list[i].number == number && still_exists(&terminals.list[i], &status))
			return reopen(terminals.list[i].slave, flags, out)
				       ?: note_open_slave(*out, number);
	}
	return -ENXIO;
}

static int open_controlling(uint32_t tid, int flags, struct host_fd *out)
{
	scoped_fd file = HOST_FD_NONE;
	scoped_free char *text = NULL;
	char path[sizeof("/proc//stat") + sizeof(struct decimal)];

	snprintf(path, sizeof(path), "/proc/%u/stat", tid);
	if (host_fd_open(path, O_RDONLY, &file) < 0 ||
	    host_fd_read_all(file, STAT_TEXT_LIMIT, &text) < 0)
		return -ENXIO;

	const dev_t device = (uint32_t)proc_stat_number(text, PROC_STAT_TERMINAL);

	return major(device) == UNIX98_PTY_SLAVE_MAJOR ? open_slave(minor(device), flags, out)
						       : -ENXIO;
}

/* The supervisor chose the descriptor, so it could be of any file. */
static int open_master(struct host_fd multiplexer, int flags, struct host_fd *out)
{
	scoped_fd slave = HOST_FD_NONE;
	struct statx status;

	if (stat_descriptor(multiplexer, &status) < 0 || !S_ISCHR(status.stx_mode) ||
	    status.stx_rdev_major != TTYAUX_MAJOR || status.stx_rdev_minor != PTMX_MINOR)
		return -EACCES;

	int err = reopen(multiplexer, flags, out);

	if (err == 0)
		err = host_fd_adopt(ioctl(out->raw, TIOCGPTPEER, O_PATH | O_CLOEXEC), &slave);
	return err < 0 ? err : add_terminal(&slave);
}

static bool answer_one(struct host_fd channel)
{
	struct terminal_question question;
	struct terminal_answer answer;
	scoped_passed_fds given = {0};
	scoped_fd opened = HOST_FD_NONE;

	if (seqpacket_receive(channel, &question, sizeof(question), &given, 0) != sizeof(question))
		return false;

	const int flags = question.flags & (O_ACCMODE | O_NONBLOCK | O_APPEND);

	memset(&answer, 0, sizeof(answer)); /* its padding travels too */
	pthread_mutex_lock(&terminals.lock);
	if (question.kind == TERMINAL_LIST)
		answer.result = list_terminals(&answer);
	else if (question.kind == TERMINAL_OPEN_SLAVE)
		answer.result = open_slave(question.number, flags, &opened);
	else if (question.kind == TERMINAL_OPEN_CONTROLLING)
		answer.result = open_controlling(question.number, flags, &opened);
	else
		answer.result =
			given.count == 1 ? open_master(given.items[0], flags, &opened) : -EMFILE;
	pthread_mutex_unlock(&terminals.lock);

	const struct passed_fds file = {{opened}, answer.result == 0 && host_fd_valid(opened)};
	const int err = seqpacket_send(channel, "", 1, &file, 0);

	host_fd_close(&opened);
	return err == 0 && seqpacket_send(channel, &answer, sizeof(answer), NULL, 0) == 0;
}

/* Without capabilities, root opens no terminal that is exclusive, or closed to it. */
static void *work(void *descriptor)
{
	scoped_fd channel = {(int)(intptr_t)descriptor};
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	if (confine_keep_capabilities(0) == 0)
		while (answer_one(channel))
			continue;
	return NULL;
}

int terminal_thread_start(struct host_fd *channel)
{
	pthread_t thread;
	const int err = -pthread_create(&thread, NULL, work, (void *)(intptr_t)channel->raw);

	if (err < 0)
		return err;
	host_fd_move(channel);
	return -pthread_detach(thread);
}
