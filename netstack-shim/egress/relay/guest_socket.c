#include "netstack-shim/egress/relay/guest_socket.h"

#include <fcntl.h>
#include <sys/param.h>
#include <sys/socket.h>

static void drop(struct host_fd guest, size_t count)
{
	static char dropped[64 << 10];

	for (ssize_t size = 1; count > 0 && size > 0; count -= (size_t)MAX(size, 0))
		size = recv(guest.raw, dropped, MIN(count, sizeof(dropped)), 0);
}

/* A peek moves this offset forward, and a read moves it back; see socket(7). */
static void peek_behind_first_byte(struct host_fd guest)
{
	setsockopt(guest.raw, SOL_SOCKET, SO_PEEK_OFF, &(int){1}, sizeof(int));
}

void guest_socket_drop_filler(struct host_fd guest, size_t count)
{
	fcntl(guest.raw, F_SETFL, O_NONBLOCK);
	drop(guest, count);
}

void guest_socket_open(struct host_fd guest, size_t filler)
{
	guest_socket_drop_filler(guest, MAX(filler, 1) - 1);
	peek_behind_first_byte(guest);
}

ssize_t guest_socket_read(struct host_fd guest, void *buffer, size_t room)
{
	const ssize_t size = recv(guest.raw, buffer, room, MSG_PEEK);

	if (size > 0)
		drop(guest, (size_t)size);
	return size;
}

ssize_t guest_socket_peek(struct host_fd guest, void *buffer, size_t room)
{
	const ssize_t size = recv(guest.raw, buffer, room, MSG_PEEK);

	if (size > 0)
		peek_behind_first_byte(guest);
	return size;
}

void guest_socket_close(struct host_fd *guest, bool resets)
{
	if (!resets)
		drop(*guest, 1);
	host_fd_close(guest);
}
