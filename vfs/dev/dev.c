#include "vfs/dev/dev.h"

#include <dirent.h>
#include <linux/major.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>

#include "base/number.h"
#include "vfs/lower/lookup.h"
#include "vfs/proc/proc.h"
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

struct terminals {
	pthread_mutex_t lock;
	struct host_fd open_slaves;
	size_t count;
	struct terminal list[TERMINAL_LIMIT];
};

static bool still_exists(const struct terminal *terminal, struct statx *status)
{
	return stat_descriptor(terminal->slave.fd, status) == 0 && status->stx_nlink > 0;
}

static int note_open_slave(struct terminals *terminals, struct host_fd slave, unsigned number)
{
	struct epoll_event event = {.data.u64 = number};
	int err = host_fd_valid(terminals->open_slaves)
			  ? 0
			  : host_fd_adopt(epoll_create1(EPOLL_CLOEXEC), &terminals->open_slaves);

	return err < 0 ? err
		       : (int)checked(epoll_ctl(terminals->open_slaves.raw, EPOLL_CTL_ADD,
						slave.raw, &event));
}

static int describe_open_slaves(const struct terminals *terminals, char **text)
{
	scoped_fd file = HOST_FD_NONE;
	char path[sizeof("/proc/self/fdinfo/") + sizeof(struct decimal)];

	if (!host_fd_valid(terminals->open_slaves))
		return 0;
	snprintf(path, sizeof(path), "/proc/self/fdinfo/%d", terminals->open_slaves.raw);

	int err = host_fd_open(path, O_RDONLY, &file);

	return err < 0 ? err : (int)host_fd_read_all(file, OPEN_SLAVES_TEXT_LIMIT, text);
}

static bool is_among(const char *open_slaves, const struct terminal *terminal)
{
	char field[32];

	snprintf(field, sizeof(field), "data: %16x ", terminal->number);
	return open_slaves && strstr(open_slaves, field);
}

static void forget_closed(struct terminals *terminals)
{
	scoped_free char *open_slaves = NULL;
	struct statx status;

	if (describe_open_slaves(terminals, &open_slaves) < 0)
		return;
	for (size_t i = terminals->count; i-- > 0;) {
		if (!still_exists(&terminals->list[i], &status) &&
		    !is_among(open_slaves, &terminals->list[i])) {
			host_pin_close(&terminals->list[i].slave);
			terminals->list[i] = terminals->list[--terminals->count];
		}
	}
}

static int add_terminal(struct terminals *terminals, struct host_pin *slave)
{
	struct statx status;
	int err = stat_descriptor(slave->fd, &status);

	if (err < 0)
		return err;

	scoped_lock(&terminals->lock);
	forget_closed(terminals);
	if (terminals->count == TERMINAL_LIMIT)
		return -ENOSPC;
	terminals->list[terminals->count++] =
		(struct terminal){status.stx_rdev_minor, {host_fd_move(&slave->fd)}};
	return 0;
}

static int reopen(struct vfs *vfs, struct host_fd fd, int flags, struct host_fd *out)
{
	return host_fd_open_at(vfs->host.own_descriptors, decimal((unsigned)fd.raw).text,
			       flags & (O_ACCMODE | O_NONBLOCK | O_APPEND | O_PATH), out);
}

int vfs_add_terminal(struct vfs *vfs, struct host_fd slave)
{
	scoped_pin pin = {HOST_FD_NONE};
	int err = reopen(vfs, slave, O_PATH, &pin.fd);

	return err < 0 ? err : add_terminal(vfs->terminals, &pin);
}

int dev_init(struct vfs *vfs, struct host_fd terminal)
{
	vfs->terminals = calloc(1, sizeof(*vfs->terminals));
	if (!vfs->terminals)
		return -ENOMEM;
	pthread_mutex_init(&vfs->terminals->lock, NULL);
	vfs->terminals->open_slaves = HOST_FD_NONE;
	return host_fd_valid(terminal) ? vfs_add_terminal(vfs, terminal) : 0;
}

void dev_destroy(struct vfs *vfs)
{
	if (!vfs->terminals)
		return;
	host_fd_close(&vfs->terminals->open_slaves);
	for (size_t i = 0; i < vfs->terminals->count; i++)
		host_pin_close(&vfs->terminals->list[i].slave);
	free(vfs->terminals);
}

static struct terminal *find_terminal(struct terminals *terminals, long number)
{
	struct statx status;

	for (size_t i = 0; i < terminals->count; i++) {
		if (terminals->list[i].number == number &&
		    still_exists(&terminals->list[i], &status))
			return &terminals->list[i];
	}
	return NULL;
}

bool dev_has_terminal(struct vfs *vfs, const char *name)
{
	scoped_lock(&vfs->terminals->lock);
	return find_terminal(vfs->terminals, parse_index(name)) != NULL;
}

int dev_list_terminals(struct vfs *vfs, struct name_visitor visitor)
{
	struct terminals *terminals = vfs->terminals;
	struct statx status;
	int result = 0;

	scoped_lock(&terminals->lock);
	for (size_t i = 0; i < terminals->count && result == 0; i++) {
		if (still_exists(&terminals->list[i], &status))
			result = visitor.visit(
				visitor.self,
				&(struct dir_name){decimal(terminals->list[i].number).text,
						   status.stx_ino, DT_CHR});
	}
	return result;
}

bool dev_is_terminal_place(struct node *node)
{
	return (node->directory && node->directory->kind == DIRECTORY_TERMINALS) ||
	       node_parent(node)->directory->kind == DIRECTORY_TERMINALS;
}

static int open_slave(struct vfs *vfs, dev_t device, int flags, struct host_fd *out)
{
	scoped_lock(&vfs->terminals->lock);

	struct terminal *terminal = major(device) == UNIX98_PTY_SLAVE_MAJOR
					    ? find_terminal(vfs->terminals, minor(device))
					    : NULL;
	scoped_fd slave = HOST_FD_NONE;
	int err = terminal ? reopen(vfs, terminal->slave.fd, flags, &slave) : -ENXIO;

	if (err == 0)
		err = note_open_slave(vfs->terminals, slave, terminal->number);
	if (err == 0)
		*out = host_fd_move(&slave);
	return err;
}

static int open_master(struct vfs *vfs, struct host_pin multiplexer, int flags, struct host_fd *out)
{
	scoped_fd master = HOST_FD_NONE;
	scoped_pin slave = {HOST_FD_NONE};
	int err = reopen(vfs, multiplexer.fd, flags, &master);

	if (err == 0)
		err = host_fd_adopt(ioctl(master.raw, TIOCGPTPEER, O_PATH | O_CLOEXEC), &slave.fd);
	if (err == 0)
		err = add_terminal(vfs->terminals, &slave);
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

int dev_open(const struct vfs_caller *caller, struct node *node, int flags, struct host_fd *out)
{
	struct vfs *vfs = caller->vfs;
	scoped_pin pin = {HOST_FD_NONE};
	struct statx status;

	if (node->type != S_IFCHR || node->mount->kind != MOUNT_DEV)
		return -EACCES;

	int err = lookup_pin_origin(vfs, node, &pin, &status);

	if (err == 0)
		err = identity_add(vfs, file_id_of(&status), node);
	if (err < 0)
		return err;

	dev_t device = makedev(status.stx_rdev_major, status.stx_rdev_minor);

	if (is_harmless(device))
		return reopen(vfs, pin.fd, flags, out);
	if (device == makedev(TTYAUX_MAJOR, PTMX_MINOR))
		return open_master(vfs, pin, flags, out);
	if (device == makedev(TTYAUX_MAJOR, TTY_MINOR))
		device = proc_controlling_terminal(vfs, caller->tid);
	return open_slave(vfs, device, flags, out);
}
