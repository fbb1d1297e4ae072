#include "netstack-shim/events.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/param.h>

#include "base/monotonic.h"
#include "base/scoped.h"
#include "netstack-shim/egress_client.h"
#include "netstack-shim/gc.h"
#include "netstack-shim/listener.h"
#include "netstack-shim/route.h"

enum {
	EVENTS_PER_ROUND = 64,
	/* Until it is checked, a closed listener leaves its clients waiting. */
	CHECK_MS = 100,
	/* With many held sockets the checks thin out, and so take about 1% of a core at most. */
	CHECKS_PER_MS = 2,
};

/* An event's data is one of these, above the inode of the socket that it is about. */
enum source {
	SOURCE_UPLINK,
	SOURCE_FAR,
	SOURCE_SHUTDOWN,
};

static struct {
	struct host_fd epoll;
	struct host_fd wakeup;	    /* an eventfd, written when `next_check` is set */
	_Atomic int64_t next_check; /* of the held sockets; 0 while there are none */
} loop;

static int watch(struct host_fd fd, uint32_t events, enum source source, uint64_t inode)
{
	struct epoll_event event = {events, {.u64 = (uint64_t)source << 32 | inode}};

	if (epoll_ctl(loop.epoll.raw, EPOLL_CTL_MOD, fd.raw, &event) == 0 ||
	    epoll_ctl(loop.epoll.raw, EPOLL_CTL_ADD, fd.raw, &event) == 0)
		return 0;
	return -ENOMEM;
}

int events_init(void)
{
	int err = host_fd_adopt(epoll_create1(EPOLL_CLOEXEC), &loop.epoll);

	if (err == 0)
		err = host_fd_adopt(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), &loop.wakeup);
	if (err == 0 && host_fd_valid(net.uplink))
		err = watch(net.uplink, EPOLLIN, SOURCE_UPLINK, 0);
	return err;
}

int events_watch_far(struct socket *socket)
{
	const struct datagrams *queue = &socket->datagrams;
	uint32_t events =
		(queue->stalled || queue->ended ? 0 : EPOLLIN) | (queue->full ? EPOLLOUT : 0);

	return events ? watch(socket->far, events | EPOLLONESHOT, SOURCE_FAR, socket->inode) : 0;
}

int events_watch_shutdown(struct socket *socket)
{
	return watch(socket->near, EPOLLRDHUP | EPOLLONESHOT, SOURCE_SHUTDOWN, socket->inode);
}

void events_forget(struct host_fd fd)
{
	epoll_ctl(loop.epoll.raw, EPOLL_CTL_DEL, fd.raw, NULL);
}

void events_expect_closes(void)
{
	if (loop.next_check)
		return;
	loop.next_check = monotonic_ms() + CHECK_MS;
	eventfd_write(loop.wakeup.raw, 1);
}

static void serve_event(enum source source, uint64_t inode)
{
	struct socket *socket = socket_find(inode);

	if (source == SOURCE_UPLINK) {
		egress_client_serve();
	} else if (!socket || !socket->held) {
		return;
	} else if (source == SOURCE_FAR) {
		route_serve(socket);
	} else {
		listener_stop(socket);
		call_wake(socket);
	}
}

void events_serve_ready(void)
{
	struct epoll_event events[EVENTS_PER_ROUND];
	int count = epoll_wait(loop.epoll.raw, events, EVENTS_PER_ROUND, 0);

	for (int i = 0; i < count; i++)
		serve_event(events[i].data.u64 >> 32, (uint32_t)events[i].data.u64);
}

void net_serve(void)
{
	/* Events are taken only under the lock, so that a call can be sure to see them first. */
	struct pollfd sources[] = {{.fd = loop.epoll.raw, .events = POLLIN},
				   {.fd = loop.wakeup.raw, .events = POLLIN}};
	const int64_t next_check = loop.next_check;
	const int64_t now = monotonic_ms();
	eventfd_t count;

	poll(sources, ARRAY_LENGTH(sources), next_check ? (int)MAX(next_check - now, 0) : -1);
	if (sources[1].revents)
		eventfd_read(loop.wakeup.raw, &count);

	scoped_lock(&sockets_lock);
	/* Connections from the host use up records, and no guest may ever ask for one. */
	if (gc_is_due())
		gc_make_room();
	events_serve_ready();
	if (loop.next_check && monotonic_ms() >= loop.next_check) {
		gc_scan_held();
		loop.next_check =
			LIST_EMPTY(&socket_table()->held)
				? 0
				: monotonic_ms() + CHECK_MS +
					  (int64_t)socket_table()->descriptors / 2 / CHECKS_PER_MS;
	}
	gc_sweep();
}
