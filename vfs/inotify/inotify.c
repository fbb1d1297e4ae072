#include "vfs/inotify/inotify.h"

#include <fcntl.h>
#include <sys/epoll.h>

#include "protocol/emulator.h"
#include "vfs/api/events.h"
#include "vfs/inotify/watch.h"
#include "vfs/lower/host_events.h"

/* The kernel's cookies count up from 0. */
#define OWN_COOKIE 0x80000000U

static struct {
	struct lock lock;	 /* everything in this folder */
	struct id_map instances; /* the inodes of the guests' ends, which all lie on `sockets` */
	uint64_t sockets;
	struct host_fd kernel;
	atomic_int epoll; /* of `kernel`, and of the closing of instances; -1 at first */
	uint32_t last_cookie;
} inotify = {.lock = LOCK_INIT(LOCK_INOTIFY), .kernel = {-1}, .epoll = -1};

static int64_t meet_need(UNUSED void *self, struct emulator_frame need, UNUSED const void *data,
			 UNUSED struct wire_writer *out)
{
	if (need.kind == NEED_UNWATCH)
		watch_release(need.place);
	else
		id_map_remove(&inotify.instances, (struct file_id){inotify.sockets, need.place});
	return 0;
}

static int ask(struct watch_order order)
{
	const struct emulator_question question = {
		{EMULATOR_WATCHES, .value = order.kind}, &order, sizeof(order), meet_need, NULL};

	watch_has_told();

	const int64_t result = emulator_ask(question, NULL);

	return result < -EHWPOISON || result > INT_MAX ? -EIO : (int)result;
}

/* As on Linux, an event can be read once the call that caused it has returned. */
static void settle(void)
{
	if (watch_has_told())
		ask((struct watch_order){.kind = WATCHES_SETTLE});
}

void inotify_catch_up(void)
{
	if (watch_count == 0)
		return;

	scoped_lock(&inotify.lock);
	host_read_events(inotify.kernel, watch_take_event);
}

bool inotify_wants_reads(struct node *node)
{
	scoped_lock(&inotify.lock);
	return (watch_mask(node) | watch_mask(node_parent(node))) & READING;
}

void inotify_note_file(struct node *node, uint32_t event)
{
	if (watch_count == 0)
		return;

	scoped_lock(&inotify.lock);
	host_read_events(inotify.kernel, watch_take_event);
	watch_report_file(node, event);
	settle();
}

void inotify_note_added(struct entry *entry, struct node *node)
{
	if (watch_count == 0)
		return;

	scoped_lock(&inotify.lock);
	watch_report(node, IN_ATTRIB, 0, NULL); /* of a further link */
	watch_report_name(entry, node, IN_CREATE, 0);
	settle();
}

void inotify_note_move(struct entry *from, struct entry *to, struct node *node)
{
	if (watch_count == 0)
		return;

	scoped_lock(&inotify.lock);

	uint32_t cookie = ++inotify.last_cookie | OWN_COOKIE;

	watch_report_name(from, node, IN_MOVED_FROM, cookie);
	watch_report_name(to, node, IN_MOVED_TO, cookie);
	watch_report(node, IN_MOVE_SELF, 0, NULL);
	settle();
}

void inotify_note_removed(struct entry *entry, struct node *node)
{
	if (watch_count == 0)
		return;

	scoped_lock(&inotify.lock);
	if (!node->directory)
		watch_report(node, IN_ATTRIB, 0, NULL);
	if (node_state(node).attr.links == 0)
		watch_report_gone(node);
	if (entry)
		watch_report_name(entry, node, IN_DELETE, 0);
	settle();
}

struct host_fd vfs_inotify_fd(void)
{
	return (struct host_fd){inotify.epoll};
}

void vfs_inotify_dispatch(void)
{
	scoped_session();
	scoped_lock(&inotify.lock);
	struct epoll_event ready;

	host_read_events(inotify.kernel, watch_take_event);
	if (epoll_wait(inotify.epoll, &ready, 1, 0) == 1 && (ready.events & EPOLLHUP))
		ask((struct watch_order){.kind = WATCHES_SETTLE});
}

static int start(void)
{
	scoped_fd epoll = HOST_FD_NONE;
	scoped_fd kernel = HOST_FD_NONE;
	struct epoll_event interest = {.events = EPOLLIN};

	if (host_fd_adopt(inotify_init1(IN_CLOEXEC | IN_NONBLOCK), &kernel) < 0 ||
	    host_fd_adopt(epoll_create1(EPOLL_CLOEXEC), &epoll) < 0 ||
	    epoll_ctl(epoll.raw, EPOLL_CTL_ADD, kernel.raw, &interest) < 0)
		return last_error();
	watch_start(kernel);
	inotify.kernel = host_fd_move(&kernel);
	inotify.epoll = host_fd_move(&epoll).raw;
	vfs.guests.wake();
	return 0;
}

/* The epoll set keeps our end for as long as the emulator does. */
static int create(bool nonblocking, struct host_fd *out)
{
	scoped_fd ours = HOST_FD_NONE;
	scoped_fd theirs = HOST_FD_NONE;
	struct epoll_event closing = {.events = EPOLLONESHOT};
	struct statx status;

	if (seqpacket_pair(&ours, &theirs) < 0 || stat_descriptor(theirs, &status) < 0 ||
	    fcntl(theirs.raw, F_SETFL, nonblocking ? O_NONBLOCK : 0) < 0 ||
	    shutdown(ours.raw, SHUT_RD) < 0 ||
	    epoll_ctl(inotify.epoll, EPOLL_CTL_ADD, ours.raw, &closing) < 0 ||
	    id_map_put(&inotify.instances, file_id_of(&status), &inotify) < 0)
		return last_error();
	inotify.sockets = file_id_of(&status).device;
	watch_tell(&(struct watch_order){WATCHES_ADOPT, .instance = status.stx_ino},
		   &(struct passed_fds){{ours}, 1});
	*out = host_fd_move(&theirs);
	return 0;
}

int vfs_inotify_create(bool nonblocking, struct host_fd *out)
{
	scoped_session();
	scoped_lock(&inotify.lock);

	int err = inotify.epoll < 0 ? start() : 0;

	if (err == 0 && inotify.instances.count == INOTIFY_INSTANCE_LIMIT)
		err = ask((struct watch_order){.kind = WATCHES_SETTLE}); /* some may be closed */
	if (err < 0)
		return err;
	return inotify.instances.count == INOTIFY_INSTANCE_LIMIT ? -EMFILE
								 : create(nonblocking, out);
}

/* It also reports what the kernel has seen so far, which comes before the guest's call. */
static bool is_instance(const struct descriptor *descriptor)
{
	if (!id_map_get(&inotify.instances, file_id_of(&descriptor->real)))
		return false;
	host_read_events(inotify.kernel, watch_take_event);
	return true;
}

int inotify_set_watch(const struct descriptor *descriptor, int refusal, struct node *node,
		      uint32_t mask)
{
	scoped_lock(&inotify.lock);
	if (!is_instance(descriptor))
		return -EINVAL;

	const int64_t file = refusal < 0 ? refusal : watch_hold(node, mask);

	return file < 0 ? (int)file
			: ask((struct watch_order){WATCHES_SET, mask,
						   .instance = descriptor->real.stx_ino,
						   (uint64_t)file});
}

static int ask_about(const struct vfs_caller *caller, int fd, struct watch_order order)
{
	scoped_session();
	struct descriptor descriptor;
	const int err = descriptor_identify(caller->tid, fd, &descriptor);

	if (err < 0)
		return err;
	order.instance = descriptor.real.stx_ino;

	scoped_lock(&inotify.lock);
	return is_instance(&descriptor) ? ask(order) : -EINVAL;
}

int vfs_watch_remove(const struct vfs_caller *caller, int fd, int number)
{
	return ask_about(caller, fd, (struct watch_order){WATCHES_REMOVE, .number = number});
}

bool vfs_inotify_has_events(const struct vfs_caller *caller, int fd)
{
	return inotify.epoll >= 0 &&
	       ask_about(caller, fd, (struct watch_order){.kind = WATCHES_HAS_EVENTS}) > 0;
}
