#include "netstack-shim/gc.h"

#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>

#include "base/number.h"
#include "base/scoped.h"
#include "netstack-shim/listener.h"
#include "netstack-shim/bindings.h"
#include "netstack-shim/route.h"
#include "vfs/host.h"

enum {
	ROLL_LINE_BYTES = 128,
	/* A descriptor can move behind a search's back: to a new child, or to a lower number. */
	SEARCHES = 3,
	SELF = 0,
};

int census_enrol(struct net *net, struct host_fd near)
{
	struct epoll_event nothing = {.events = EPOLLONESHOT};

	return (int)checked(epoll_ctl(net->roll.raw, EPOLL_CTL_ADD, near.raw, &nothing));
}

int census_identify(struct net *net, pid_t tid, int fd, uint64_t *out)
{
	struct statx status;
	int err = fd < 0 ? -EBADF : net->guests.stat_descriptor(net->guests.self, tid, fd, &status);

	if (err < 0)
		return err == -ENOENT ? -EBADF : err;
	*out = status.stx_ino;
	return S_ISSOCK(status.stx_mode) ? 0 : -ENOTSOCK;
}

static int read_fdinfo(struct net *net, pid_t tid, int fd, char **out)
{
	scoped_fd file = HOST_FD_NONE;
	char name[48];

	snprintf(name, sizeof(name), "%sfdinfo/%d", tid == SELF ? "self/" : "", fd);

	int err = tid == SELF ? host_fd_open_at(net->proc, name, O_RDONLY, &file)
			      : net->guests.open_proc(net->guests.self, tid, name, O_RDONLY, &file);

	return err < 0 ? err
		       : (int)host_fd_read_all(file, 2 * NET_SOCKET_LIMIT * ROLL_LINE_BYTES, out);
}

static void mark_closed(struct net *net, struct socket *socket)
{
	socket->closed = true;
	net->has_closed = true;
	names_remove(net, socket);
	socket_wake(net, socket);
}

/* Not strstr(3), which under a sanitizer measures the whole text each time. */
static const char *next_inode(const char *text, const char *end)
{
	static const char label[] = " ino:";
	const char *found = memmem(text, (size_t)(end - text), label, strlen(label));

	return found ? found + strlen(label) : NULL;
}

void census_of_given(struct net *net)
{
	scoped_free char *roll = NULL;
	int size = read_fdinfo(net, SELF, net->roll.raw, &roll);
	struct socket *socket;

	if (size < 0)
		return;
	for (const char *at = roll; (at = next_inode(at, roll + size));) {
		socket = socket_find(net, strtoull(at, NULL, 16));
		if (socket && !socket->held)
			socket->seen = true;
	}
	LIST_FOREACH(socket, &net->given, link) {
		if (!socket->seen)
			mark_closed(net, socket);
		socket->seen = false;
	}
}

struct search {
	struct net *net;
	size_t missing;
	bool seeks_flights; /* one of the missing has been in a message */
	bool saw_flight;    /* some socket has descriptors in its queue */
	bool incomplete;
	pid_t tid;
	size_t visited;
};

static bool is_where_last_seen(struct net *net, const struct socket *socket)
{
	uint64_t inode;

	return census_identify(net, socket->holder_tid, socket->holder_fd, &inode) == 0 &&
	       inode == socket->inode;
}

static void look_for_flight(struct search *search, pid_t tid, int fd)
{
	scoped_free char *text = NULL;

	if (search->seeks_flights && !search->saw_flight &&
	    read_fdinfo(search->net, tid, fd, &text) >= 0)
		search->saw_flight = strstr(text, "scm_fds: ") && !strstr(text, "scm_fds: 0\n");
}

static int visit_descriptor(void *self, const char *name, uint64_t unused, uint8_t type)
{
	struct search *search = self;
	int fd = parse_index(name);
	uint64_t inode;

	(void)unused;
	(void)type;
	search->visited++;
	if (census_identify(search->net, search->tid, fd, &inode) < 0)
		return 0;

	struct socket *socket = socket_find(search->net, inode);

	look_for_flight(search, search->tid, fd);
	if (socket && socket->held && !socket->seen && !socket->closed) {
		socket->seen = true;
		socket->holder_tid = search->tid;
		socket->holder_fd = fd;
		search->missing--;
	}
	return search->missing == 0;
}

/* Returns whether the task has any descriptor. */
static bool search_task(struct search *search, pid_t tid)
{
	const struct vfs_guests *guests = &search->net->guests;
	scoped_pin table = {HOST_FD_NONE};
	int err = guests->open_proc(guests->self, tid, "fd", O_PATH, &table.fd);

	search->tid = tid;
	search->visited = 0;
	if (err == 0)
		err = host_list(table, visit_descriptor, search);
	search->incomplete |= err == -EMFILE || err == -ENFILE || err == -ENOMEM;
	return search->visited > 0;
}

/* A process whose first thread has ended shows its descriptors only under the others. */
static void search_process(struct search *search, pid_t pid)
{
	scoped_writer threads = {0};

	if (search_task(search, pid))
		return;
	search->net->guests.list(search->net->guests.self, pid, &threads);
	search->incomplete |= threads.failed;
	for_each_item(pid_t, thread, threads) {
		if (search_task(search, *thread))
			return;
	}
}

static void search_own_ends(struct search *search)
{
	struct socket *socket;
	struct socket *ready;

	LIST_FOREACH(socket, &search->net->held, link) {
		if (socket->closed)
			continue;
		look_for_flight(search, SELF, socket->far.raw);
		TAILQ_FOREACH(ready, &socket->listening.ready, queue_link)
			look_for_flight(search, SELF, ready->near.raw);
	}
}

static void search_everywhere(struct search *search)
{
	scoped_writer processes = {0};

	search_own_ends(search);
	search->net->guests.list(search->net->guests.self, 0, &processes);
	search->incomplete |= processes.failed;
	for_each_item(pid_t, process, processes) {
		if (search->missing > 0)
			search_process(search, *process);
	}
}

void census_of_held(struct net *net)
{
	struct search search = {.net = net};
	struct socket *socket;

	LIST_FOREACH(socket, &net->held, link) {
		socket->seen =
			socket->closed || socket->in_handover || is_where_last_seen(net, socket);
		search.missing += !socket->seen;
		search.seeks_flights |= !socket->seen && socket->passed;
	}
	for (int i = 0; i < SEARCHES && search.missing > 0; i++)
		search_everywhere(&search);
	LIST_FOREACH(socket, &net->held, link) {
		if (!socket->seen && !search.incomplete && !(socket->passed && search.saw_flight))
			mark_closed(net, socket);
		socket->seen = false;
	}
}

bool census_confirm(struct net *net, struct socket *socket)
{
	if (!socket->closed && !is_where_last_seen(net, socket))
		census_of_held(net);
	return !socket->closed;
}

/* What a datagram socket was given to send is still sent. Returns whether all is done. */
static bool wind_up(struct net *net, struct socket *socket)
{
	if (socket_has_datagrams(socket))
		return route_wind_up(net, socket);
	listener_stop(net, socket);
	listener_leave(socket);
	return true;
}

void census_bury(struct net *net)
{
	while (net->has_closed) {
		struct socket *next;

		net->has_closed = false;
		for (struct socket *each = LIST_FIRST(&net->held); each; each = next) {
			bool done = each->closed && wind_up(net, each);

			next = LIST_NEXT(each, link);
			if (done)
				socket_free(net, each);
		}
		for (struct socket *each = LIST_FIRST(&net->given); each; each = next) {
			next = LIST_NEXT(each, link);
			if (each->closed)
				socket_free(net, each);
		}
	}
}

int census_make_room(struct net *net)
{
	if (!net_is_full(net) && net->sockets.count < net->census_at)
		return 0;
	census_of_held(net);
	census_of_given(net);
	census_bury(net);
	net->census_at = 2 * net->sockets.count + CENSUS_LEAST_GROWTH;
	return net_is_full(net) ? -ENFILE : 0;
}
