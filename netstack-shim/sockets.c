#include "netstack-shim/sockets.h"

#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>

#include "base/scoped.h"
#include "netstack-shim/bindings.h"
#include "netstack-shim/gc.h"
#include "netstack-shim/options.h"
#include "netstack-shim/receive_queue.h"
#include "netstack-shim/write_guard.h"
#include "protocol/meter.h"

struct net_setup net;
struct lock sockets_lock = LOCK_INIT(LOCK_SOCKETS);
static struct socket_table table;

const struct socket_table *socket_table(void)
{
	return &table;
}

int sockets_check_room(void)
{
	if (!sockets_are_full())
		return 0;
	net.hooks.out_of_room(table.descriptors + 2 <= net.descriptor_limit);
	return -ENFILE;
}

struct socket *socket_find(uint64_t inode)
{
	return id_map_get(&table.by_inode, number_key(inode));
}

/* Makes `socket` the record of `near`. */
static int enter(struct socket *socket, struct host_fd near)
{
	struct stat status;

	if (fstat(near.raw, &status) < 0)
		return last_error();
	/* Inode numbers of sockets wrap around at 32 bits. */
	if (socket_find(status.st_ino))
		return -ENFILE;
	if (gc_register(near, status.st_ino) < 0 ||
	    id_map_put(&table.by_inode, number_key(status.st_ino), socket) < 0)
		return -ENOMEM;
	socket->inode = status.st_ino;
	return 0;
}

int socket_create(struct net_kind kind, struct host_fd near, struct socket **out)
{
	scoped_free struct socket *socket = calloc(1, sizeof(*socket));
	const int err = socket ? enter(socket, near) : -ENOMEM;

	if (err != 0)
		return err;
	socket->kind = kind;
	socket->near = socket->far = HOST_FD_NONE;
	socket->name = address_unnamed(kind.family);
	TAILQ_INIT(&socket->listening.ready);
	TAILQ_INIT(&socket->listening.pending);
	STAILQ_INIT(&socket->datagrams.headers);
	LIST_INSERT_HEAD(&table.given, socket, link);
	*out = move_pointer(&socket);
	return 0;
}

void socket_keep_near(struct socket *socket, struct host_fd *near)
{
	socket->near = host_fd_move(near);
	table.descriptors++;
}

int native_pair(struct net_kind kind, int flags, struct host_fd *first, struct host_fd *second)
{
	/* Even one of a connected pair, a datagram socket sends to whatever address it is given. */
	int type = kind.type == SOCK_STREAM ? SOCK_STREAM : SOCK_SEQPACKET;
	int ends[2];

	if (socketpair(AF_UNIX, type | flags | SOCK_CLOEXEC, 0, ends) < 0)
		return errno == EMFILE ? -ENFILE : last_error();
	first->raw = ends[0];
	second->raw = ends[1];
	return meter_note_buffer(*first) ?: meter_note_buffer(*second);
}

/* Takes both ends, in place of any that the socket has. */
static void hold(struct socket *socket, struct host_fd *near, struct host_fd *far)
{
	socket_close_ends(socket);
	socket_keep_near(socket, near);
	socket->far = host_fd_move(far);
	table.descriptors++;
	socket->held = true;
	socket->state = SOCKET_UNCONNECTED;
	socket->has_hung_up = false;
	socket->filler_bytes = 0;
	if (socket->kind.protocol == IPPROTO_TCP && !socket->send_buffer)
		socket->send_buffer = 2 * TCP_SEND_BUFFER;
	LIST_REMOVE(socket, link);
	LIST_INSERT_HEAD(&table.held, socket, link);
}

int socket_open(struct net_kind kind, int flags, struct socket **out)
{
	scoped_fd near = HOST_FD_NONE;
	scoped_fd far = HOST_FD_NONE;
	int err = native_pair(kind, flags, &near, &far);

	if (err == 0)
		err = socket_create(kind, near, out);
	if (err == 0)
		hold(*out, &near, &far);
	return err;
}

int socket_renew(struct socket *socket)
{
	const struct file_id former = {.inode = socket->inode};
	scoped_fd near = HOST_FD_NONE;
	scoped_fd far = HOST_FD_NONE;
	int err = native_pair(socket->kind, socket_blocks(socket) ? 0 : SOCK_NONBLOCK, &near, &far);

	if (err == 0)
		err = enter(socket, near);
	if (err != 0)
		return err;
	id_map_remove(&table.by_inode, former);
	options_inherit(socket, near);
	hold(socket, &near, &far);
	return 0;
}

struct host_fd socket_take_far(struct socket *socket)
{
	write_guard_lift(socket);
	table.descriptors -= host_fd_valid(socket->far);
	return host_fd_move(&socket->far);
}

void socket_close_ends(struct socket *socket)
{
	struct host_fd far = socket_take_far(socket);

	host_fd_close(&far);
	table.descriptors -= host_fd_valid(socket->near);
	host_fd_close(&socket->near);
	if (!socket->held)
		return;
	socket->held = false;
	LIST_REMOVE(socket, link);
	LIST_INSERT_HEAD(&table.given, socket, link);
}

void socket_free(struct socket *socket)
{
	bindings_remove(socket);
	receive_queue_free(socket);
	free(socket->program);
	socket_close_ends(socket);
	LIST_REMOVE(socket, link);
	id_map_remove(&table.by_inode, number_key(socket->inode));
	free(socket);
}

int socket_take_error(struct socket *socket)
{
	int error = socket->error;

	socket->error = 0;
	receive_queue_drop_token(socket);
	return -error;
}

void socket_take_send_buffer(struct socket *socket, int size)
{
	socket->send_buffer = socket->send_buffer ?: native_option(socket->near, SO_SNDBUF);
	native_set_option(socket->near, SO_SNDBUF, size);
}

int native_option(struct host_fd fd, int name)
{
	int value = 0;

	getsockopt(fd.raw, SOL_SOCKET, name, &value, &(socklen_t){sizeof(value)});
	return value;
}

void native_set_option(struct host_fd fd, int name, int value)
{
	setsockopt(fd.raw, SOL_SOCKET, name, &value, sizeof(value));
}

size_t native_unread(struct host_fd fd)
{
	int bytes = 0;

	ioctl(fd.raw, FIONREAD, &bytes);
	return (size_t)bytes;
}

bool socket_blocks(const struct socket *socket)
{
	return !(fcntl(socket->near.raw, F_GETFL) & O_NONBLOCK);
}

bool native_has_event(struct host_fd fd, short events)
{
	struct pollfd source = {.fd = fd.raw, .events = events};

	return poll(&source, 1, 0) > 0 && (source.revents & events);
}

void socket_note_user(struct socket *socket, const struct vfs_caller *task, const char *program)
{
	socket->pid = task->pid;
	socket->ids = credentials_owner(vfs_credentials_of(task));
	free(socket->program);
	socket->program = strdup(program);
	write_guard_update(socket);
}
