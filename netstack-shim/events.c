#include "netstack-shim/events.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "base/monotonic.h"
#include "base/scoped.h"
#include "netstack-shim/gc.h"
#include "netstack-shim/listener.h"
#include "netstack-shim/egress_client.h"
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

static int watch(struct net *net, struct host_fd fd, uint32_t events, enum source source,
		 uint64_t inode)
{
	struct epoll_event event = {events, {.u64 = (uint64_t)source << 32 | inode}};

	if (epoll_ctl(net->events.raw, EPOLL_CTL_MOD, fd.raw, &event) == 0 ||
	    epoll_ctl(net->events.raw, EPOLL_CTL_ADD, fd.raw, &event) == 0)
		return 0;
	return -ENOMEM;
}

int events_create(struct net *net)
{
	int err = host_fd_adopt(epoll_create1(EPOLL_CLOEXEC), &net->events);

	if (err == 0)
		err = host_fd_adopt(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), &net->bell);
	if (err == 0 && host_fd_valid(net->uplink))
		err = watch(net, net->uplink, EPOLLIN, SOURCE_UPLINK, 0);
	return err;
}

int events_watch_far(struct net *net, struct socket *socket)
{
	const struct datagrams *box = &socket->datagrams;
	uint32_t events = (box->stalled || box->ended ? 0 : EPOLLIN) | (box->full ? EPOLLOUT : 0);

	return events ? watch(net, socket->far, events | EPOLLONESHOT, SOURCE_FAR, socket->inode)
		      : 0;
}

int events_watch_shutdown(struct net *net, struct socket *socket)
{
	return watch(net, socket->near, EPOLLRDHUP | EPOLLONESHOT, SOURCE_SHUTDOWN, socket->inode);
}

void events_forget(struct net *net, struct host_fd fd)
{
	epoll_ctl(net->events.raw, EPOLL_CTL_DEL, fd.raw, NULL);
}

void events_expect_closes(struct net *net)
{
	if (net->next_check)
		return;
	net->next_check = monotonic_ms() + CHECK_MS;
	eventfd_write(net->bell.raw, 1);
}

static void serve_event(struct net *net, enum source source, uint64_t inode)
{
	struct socket *socket = socket_find(net, inode);

	if (source == SOURCE_UPLINK) {
		outside_serve(net);
	} else if (!socket || !socket->held) {
		return;
	} else if (source == SOURCE_FAR) {
		route_serve(net, socket);
	} else {
		listener_stop(net, socket);
		socket_wake(net, socket);
	}
}

void events_serve_ready(struct net *net)
{
	struct epoll_event events[EVENTS_PER_ROUND];
	int count = epoll_wait(net->events.raw, events, EVENTS_PER_ROUND, 0);

	for (int i = 0; i < count; i++)
		serve_event(net, events[i].data.u64 >> 32, (uint32_t)events[i].data.u64);
}

static int time_to_check(struct net *net)
{
	scoped_lock(&net->lock);

	int64_t left = net->next_check - monotonic_ms();

	return !net->next_check ? -1 : left > 0 ? (int)left : 0;
}

void net_serve(struct net *net)
{
	/* Events are taken only under the lock, so that a call can be sure to see them first. */
	struct pollfd sources[] = {{.fd = net->events.raw, .events = POLLIN},
				   {.fd = net->bell.raw, .events = POLLIN}};
	eventfd_t rings;

	poll(sources, ARRAY_LENGTH(sources), time_to_check(net));
	if (sources[1].revents)
		eventfd_read(net->bell.raw, &rings);

	scoped_lock(&net->lock);
	/* Connections from the host use up records, and no guest may ever ask for one. */
	if (net->sockets.count >= net->census_at)
		census_make_room(net);
	events_serve_ready(net);
	if (net->next_check && monotonic_ms() >= net->next_check) {
		census_of_held(net);
		net->next_check = LIST_EMPTY(&net->held)
					  ? 0
					  : monotonic_ms() + CHECK_MS +
						    (int64_t)net->descriptors / 2 / CHECKS_PER_MS;
	}
	census_bury(net);
}
