#include "vfs/dev/dev.h"

#include <dirent.h>
#include <linux/major.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>

#include "base/proc_stat.h"
#include "vfs/api/events.h"
#include "vfs/lower/lookup.h"
#include "vfs/proc/text.h"
#include "vfs/tree/descriptor.h"

enum {
	TERMINAL_LIMIT = 256, /* the host has 4096 for everyone; past this, ENOSPC */
	OPEN_SLAVES_TEXT_LIMIT = 8 << 20,
	TTY_MINOR = 0,
	PTMX_MINOR = 2,
};

/*
 * The host gives a closed terminal's number to someone else. The pin is of the old one's inode,
 * which is unlinked then and can never be opened again. But the number stays taken while the slave
 * is open. To count those, each description of a slave is put in an epoll set, which the kernel
 * takes it out of at its last close.
 */
struct terminal {
	unsigned number;
	struct host_pin slave;
};

static struct {
	struct lock lock;
	struct host_fd open_slaves;
	size_t count;
	struct terminal list[TERMINAL_LIMIT];
} terminals = {.lock = LOCK_INIT(LOCK_TERMINALS), .open_slaves = {-1}};

static bool still_exists(const struct terminal *terminal, struct statx *status)
{
	return stat_descriptor(terminal->slave.fd, status) == 0 && status->stx_nlink > 0;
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
			host_pin_close(&terminals.list[i].slave);
			terminals.list[i] = terminals.list[--terminals.count];
		}
	}
}

static int add_terminal(struct host_pin *slave)
{
	struct statx status;
	int err = stat_descriptor(slave->fd, &status);

	if (err < 0)
		return err;

	scoped_lock(&terminals.lock);
	forget_closed();
	if (terminals.count == TERMINAL_LIMIT)
		return -ENOSPC;
	terminals.list[terminals.count++] =
		(struct terminal){status.stx_rdev_minor, {host_fd_move(&slave->fd)}};
	return 0;
}

static int reopen(struct host_fd fd, int flags, struct host_fd *out)
{
	return reopen_descriptor(fd, flags & (O_ACCMODE | O_NONBLOCK | O_APPEND | O_PATH), out);
}

int vfs_add_terminal(struct host_fd slave)
{
	scoped_pin pin = {HOST_FD_NONE};
	int err = reopen(slave, O_PATH, &pin.fd);

	return err < 0 ? err : add_terminal(&pin);
}

static struct terminal *find_terminal(long number)
{
	struct statx status;

	for (size_t i = 0; i < terminals.count; i++) {
		if (terminals.list[i].number == number && still_exists(&terminals.list[i], &status))
			return &terminals.list[i];
	}
	return NULL;
}

static bool has_terminal(const char *name)
{
	scoped_lock(&terminals.lock);
	return find_terminal(parse_index(name)) != NULL;
}

static int refresh_terminal(struct entry *entry)
{
	return lookup_on_host(entry, has_terminal(entry->name), NULL);
}

static int list_terminals(UNUSED struct node *directory, struct name_visitor visitor)
{
	struct statx status;
	int result = 0;

	scoped_lock(&terminals.lock);
	for (size_t i = 0; i < terminals.count && result == 0; i++) {
		if (still_exists(&terminals.list[i], &status))
			result = visitor.visit(
				visitor.self,
				&(struct dir_name){decimal(terminals.list[i].number).text,
						   status.stx_ino, DT_CHR});
	}
	return result;
}

const struct directory_ops dev_terminals_ops = {refresh_terminal, list_terminals};

bool dev_is_terminal_place(struct node *node)
{
	return (node->directory && node->directory->ops == &dev_terminals_ops) ||
	       node_parent(node)->directory->ops == &dev_terminals_ops;
}

static int open_slave(dev_t device, int flags, struct host_fd *out)
{
	scoped_lock(&terminals.lock);

	struct terminal *terminal =
		major(device) == UNIX98_PTY_SLAVE_MAJOR ? find_terminal(minor(device)) : NULL;
	scoped_fd slave = HOST_FD_NONE;
	int err = terminal ? reopen(terminal->slave.fd, flags, &slave) : -ENXIO;

	if (err == 0)
		err = note_open_slave(slave, terminal->number);
	if (err == 0)
		*out = host_fd_move(&slave);
	return err;
}

static int open_master(struct host_pin multiplexer, int flags, struct host_fd *out)
{
	scoped_fd master = HOST_FD_NONE;
	scoped_pin slave = {HOST_FD_NONE};
	int err = reopen(multiplexer.fd, flags, &master);

	if (err == 0)
		err = host_fd_adopt(ioctl(master.raw, TIOCGPTPEER, O_PATH | O_CLOEXEC), &slave.fd);
	if (err == 0)
		err = add_terminal(&slave);
	if (err == 0)
		*out = host_fd_move(&master);
	return err;
}

/* null, zero, full, random and urandom. */
static bool is_harmless(dev_t device)
{
	return major(device) == MEM_MAJOR && minor(device) <= 9 &&
	       (1 << minor(device) & (1 << 3 | 1 << 5 | 1 << 7 | 1 << 8 | 1 << 9));
}

/* 0 if the task has none. */
static dev_t controlling_terminal(pid_t tid)
{
	scoped_free char *text = NULL;

	if (proc_read_host_file(tid, "stat", &text) < 0)
		return 0;

	uint32_t encoded = (uint32_t)proc_stat_number(text, PROC_STAT_TERMINAL);

	return makedev(encoded >> 8 & 0xfff, (encoded & 0xff) | (encoded >> 12 & 0xfff00));
}

int dev_open(const struct vfs_caller *caller, struct node *node, int flags, struct host_fd *out)
{
	scoped_pin pin = {HOST_FD_NONE};
	struct statx status;

	if (node->type != S_IFCHR || node->mount->kind != MOUNT_DEV)
		return -EACCES;

	int err = lookup_pin_origin(node, &pin, &status);

	if (err == 0)
		err = identity_add(file_id_of(&status), node);
	if (err < 0)
		return err;

	dev_t device = makedev(status.stx_rdev_major, status.stx_rdev_minor);

	if (is_harmless(device))
		return reopen(pin.fd, flags, out);
	if (device == makedev(TTYAUX_MAJOR, PTMX_MINOR))
		return open_master(pin, flags, out);
	if (device == makedev(TTYAUX_MAJOR, TTY_MINOR))
		device = controlling_terminal(caller->tid);
	return open_slave(device, flags, out);
}
