#include "netstack-shim/gc.h"

#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>

#include "base/scoped.h"
#include "netstack-shim/bindings.h"
#include "netstack-shim/listener.h"
#include "netstack-shim/route.h"
#include "netstack-shim/write_guard.h"
#include "vfs/tree/descriptor.h"

enum {
	FDINFO_LIMIT = 2 * NET_SOCKET_LIMIT * 128, /* an epoll entry has at most 128 bytes */
	/* A descriptor can move behind a search's back: to a new child, or to a lower number. */
	SEARCHES = 3,
	SELF = 0,
	/* The next collection is due when the records have doubled, and grown by this many. */
	LEAST_GROWTH = 512,
};

static struct {
	struct host_fd registry;
	size_t due_at; /* a number of records */
	bool needs_sweep;
} gc = {.due_at = LEAST_GROWTH};

int gc_init(void)
{
	return host_fd_adopt(epoll_create1(EPOLL_CLOEXEC), &gc.registry);
}

int gc_register(struct host_fd near, uint64_t inode)
{
	struct epoll_event hang_up = {EPOLLRDHUP | EPOLLONESHOT, {.u64 = inode}};

	return (int)checked(epoll_ctl(gc.registry.raw, EPOLL_CTL_ADD, near.raw, &hang_up));
}

void gc_note_hang_ups(void)
{
	for (struct epoll_event event; epoll_wait(gc.registry.raw, &event, 1, 0) > 0;) {
		struct socket *socket = socket_find(event.data.u64);

		if (socket)
			socket->has_hung_up = true;
	}
}

int gc_locate(pid_t tid, int fd, struct socket **out)
{
	struct statx status;
	const int err = fd < 0 ? -EBADF : net.guests.stat_descriptor(tid, fd, &status);

	if (err < 0)
		return err == -ENOENT ? -EBADF : err;
	if (!S_ISSOCK(status.stx_mode))
		return -ENOTSOCK;

	struct socket *socket = socket_find(status.stx_ino);

	if (socket && !socket->closed) {
		socket->holder_tid = tid;
		socket->holder_fd = fd;
		*out = socket;
	}
	return 0;
}

static int read_fdinfo(pid_t tid, int fd, char **out)
{
	scoped_fd file = HOST_FD_NONE;
	char name[48];

	snprintf(name, sizeof(name), "%sfdinfo/%d", tid == SELF ? "self/" : "", fd);

	int err = tid == SELF ? host_fd_open_at(net.proc, name, O_RDONLY, &file)
			      : net.guests.open_proc(tid, name, O_RDONLY, &file);

	return err < 0 ? err : (int)host_fd_read_all(file, FDINFO_LIMIT, out);
}

void gc_mark_closed(struct socket *socket)
{
	socket->closed = true;
	gc.needs_sweep = true;
	bindings_remove(socket);
	call_wake(socket);
}

/* Not strstr(3), which under a sanitizer measures the whole text each time. */
static const char *next_inode(const char *text, const char *end)
{
	static const char label[] = " ino:";
	const char *found = memmem(text, (size_t)(end - text), label, strlen(label));

	return found ? found + strlen(label) : NULL;
}

static void scan_given(void)
{
	scoped_free char *listing = NULL;
	int size = read_fdinfo(SELF, gc.registry.raw, &listing);
	struct socket *socket;

	if (size < 0)
		return;
	for (const char *at = listing; (at = next_inode(at, listing + size));) {
		socket = socket_find(strtoull(at, NULL, 16));
		if (socket && !socket->held)
			socket->seen = true;
	}
	LIST_FOREACH(socket, &socket_table()->given, link) {
		if (!socket->seen)
			gc_mark_closed(socket);
		socket->seen = false;
	}
}

struct search {
	size_t missing;
	bool seeks_rights; /* one of the missing has been in a message */
	bool saw_rights;   /* some socket has descriptors in its queue */
	bool incomplete;
};

static bool is_where_last_seen(const struct socket *socket)
{
	struct socket *found = NULL;

	return gc_locate(socket->holder_tid, socket->holder_fd, &found) == 0 && found == socket;
}

static void look_for_rights(struct search *search, pid_t tid, int fd)
{
	scoped_free char *text = NULL;

	if (search->seeks_rights && !search->saw_rights && read_fdinfo(tid, fd, &text) >= 0)
		search->saw_rights = strstr(text, "scm_fds: ") && !strstr(text, "scm_fds: 0\n");
}

/* Returns whether the task has any descriptor. */
static bool search_task(struct search *search, pid_t tid)
{
	scoped_vector struct fd_numbers numbers = {0};
	const int err = descriptor_list(tid, &numbers);

	search->incomplete |= err == -EMFILE || err == -ENFILE || err == -ENOMEM;
	vector_for_each(fd, &numbers) {
		struct socket *socket = NULL;

		if (search->missing == 0 || gc_locate(tid, *fd, &socket) < 0)
			continue;
		look_for_rights(search, tid, *fd);
		if (socket && socket->held && !socket->seen) {
			socket->seen = true;
			search->missing--;
		}
	}
	return numbers.count > 0;
}

/* A process whose first thread has ended shows its descriptors only under the others. */
static void search_process(struct search *search, pid_t pid)
{
	if (search_task(search, pid))
		return;

	scoped_vector struct pid_list threads = net.guests.list(pid);

	search->incomplete |= threads.failed;
	vector_for_each(thread, &threads) {
		if (search_task(search, *thread))
			return;
	}
}

static void search_own_ends(struct search *search)
{
	struct socket *socket;
	struct socket *ready;

	LIST_FOREACH(socket, &socket_table()->held, link) {
		if (socket->closed)
			continue;
		look_for_rights(search, SELF, socket->far.raw);
		TAILQ_FOREACH(ready, &socket->listening.ready, queue_link)
			look_for_rights(search, SELF, ready->near.raw);
	}
}

static void search_everywhere(struct search *search)
{
	search_own_ends(search);

	scoped_vector struct pid_list processes = net.guests.list(0);

	search->incomplete |= processes.failed;
	vector_for_each(process, &processes) {
		if (search->missing > 0)
			search_process(search, *process);
	}
}

void gc_scan_held(void)
{
	struct search search = {0};
	struct socket *socket;

	LIST_FOREACH(socket, &socket_table()->held, link) {
		socket->seen = socket->closed || socket->in_handover || is_where_last_seen(socket);
		search.missing += !socket->seen;
		search.seeks_rights |= !socket->seen && socket->passed;
	}
	for (int i = 0; i < SEARCHES && search.missing > 0; i++)
		search_everywhere(&search);
	LIST_FOREACH(socket, &socket_table()->held, link) {
		if (!socket->seen && !search.incomplete && !(socket->passed && search.saw_rights))
			gc_mark_closed(socket);
		socket->seen = false;
	}
}

void gc_scan_all(void)
{
	gc_scan_held();
	scan_given();
}

bool gc_is_open(struct socket *socket)
{
	if (!socket->closed && !socket->held)
		scan_given();
	else if (!socket->closed && !is_where_last_seen(socket))
		gc_scan_held();
	return !socket->closed;
}

static void sweep_list(const struct socket_list *list)
{
	for (struct socket *each = LIST_FIRST(list), *next; each; each = next) {
		/* What a datagram socket was given to send is still sent. */
		const bool is_done = each->closed && (!each->held || !socket_has_datagrams(each) ||
						      route_flush(each));

		if (is_done) {
			listener_stop(each);
			listener_dequeue(each);
		}
		next = LIST_NEXT(each, link);
		if (is_done)
			socket_free(each);
	}
}

void gc_sweep(void)
{
	for (struct socket *each; gc.needs_sweep;) {
		gc.needs_sweep = false;
		sweep_list(&socket_table()->held);
		sweep_list(&socket_table()->given);
		LIST_FOREACH(each, &socket_table()->held, link)
			write_guard_update(each); /* its peer may have gone */
	}
}

bool gc_is_due(void)
{
	return socket_table()->by_inode.count >= gc.due_at;
}

int gc_make_room(void)
{
	if (!sockets_are_full() && !gc_is_due())
		return 0;
	gc_scan_all();
	gc_sweep();
	gc.due_at = 2 * socket_table()->by_inode.count + LEAST_GROWTH;
	return sockets_check_room();
}
