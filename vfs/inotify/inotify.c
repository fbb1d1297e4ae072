#include "vfs/inotify/inotify.h"

#include <sys/epoll.h>

#include "vfs/api/events.h"
#include "vfs/inotify/watch.h"
#include "vfs/lower/host_events.h"

/* The kernel's cookies count up from 0. */
#define OWN_COOKIE 0x80000000U

enum {
	INSTANCE_LIMIT = 128 /* past it: EMFILE */
};

static struct {
	struct lock lock; /* everything in this folder */
	VECTOR(struct instance *) instances;
	struct host_fd kernel;
	atomic_int epoll; /* of `kernel` and the instances; -1 at first */
	uint32_t last_cookie;
} inotify = {.lock = LOCK_INIT(LOCK_INOTIFY), .kernel = {-1}, .epoll = -1};

static void remove_instance(struct instance *instance)
{
	struct instance **slot = inotify.instances.items;

	while (*slot != instance)
		slot++;
	vector_remove(&inotify.instances, slot);
	watch_remove_all(instance);
	instance_free(instance);
}

static void take_event(const struct inotify_event *event)
{
	if (event->mask & IN_Q_OVERFLOW) {
		vector_for_each(instance, &inotify.instances)
			instance_send(*instance, -1, (struct watch_event){.mask = IN_Q_OVERFLOW});
	} else {
		watch_take_event(event);
	}
}

void inotify_catch_up(void)
{
	if (watch_count == 0)
		return;

	scoped_lock(&inotify.lock);
	host_read_events(inotify.kernel, take_event);
}

void inotify_note_file(struct node *node, uint32_t event)
{
	if (watch_count == 0)
		return;

	scoped_lock(&inotify.lock);
	host_read_events(inotify.kernel, take_event);
	watch_report_file(node, event);
}

void inotify_note_added(struct entry *entry, struct node *node)
{
	if (watch_count == 0)
		return;

	scoped_lock(&inotify.lock);
	watch_report(node, (struct watch_event){.mask = IN_ATTRIB}); /* of a further link */
	watch_report_name(entry, node, IN_CREATE, 0);
}

void inotify_note_move(struct entry *from, struct entry *to, struct node *node)
{
	if (watch_count == 0)
		return;

	scoped_lock(&inotify.lock);

	uint32_t cookie = ++inotify.last_cookie | OWN_COOKIE;

	watch_report_name(from, node, IN_MOVED_FROM, cookie);
	watch_report_name(to, node, IN_MOVED_TO, cookie);
	watch_report(node, (struct watch_event){.mask = IN_MOVE_SELF});
}

void inotify_note_removed(struct entry *entry, struct node *node)
{
	if (watch_count == 0)
		return;

	scoped_lock(&inotify.lock);
	if (!node->directory)
		watch_report(node, (struct watch_event){.mask = IN_ATTRIB});
	if (node_state(node).attr.links == 0)
		watch_report_gone(node);
	if (entry)
		watch_report_name(entry, node, IN_DELETE, 0);
}

static void dispatch(void)
{
	struct epoll_event ready[INSTANCE_LIMIT + 1];
	int count = epoll_wait(inotify.epoll, ready, ARRAY_LENGTH(ready), 0);

	for (int i = 0; i < count; i++) {
		if (!ready[i].data.ptr)
			host_read_events(inotify.kernel, take_event);
		else if (ready[i].events & EPOLLHUP)
			remove_instance(ready[i].data.ptr);
		else
			instance_flush(ready[i].data.ptr);
	}
}

struct host_fd vfs_inotify_fd(void)
{
	return (struct host_fd){inotify.epoll};
}

void vfs_inotify_dispatch(void)
{
	scoped_session();
	scoped_lock(&inotify.lock);
	dispatch();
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

int vfs_inotify_create(bool nonblocking, struct host_fd *out)
{
	scoped_session();
	scoped_lock(&inotify.lock);

	struct instance *instance = NULL;
	int err = inotify.epoll < 0 ? start() : 0;

	if (err < 0)
		return err;
	dispatch(); /* some may have been closed just now */
	if (inotify.instances.count == INSTANCE_LIMIT)
		return -EMFILE;
	err = instance_create(vfs_inotify_fd(), nonblocking, &instance, out);
	if (err < 0 || vector_push(&inotify.instances, instance))
		return err;
	instance_free(instance);
	host_fd_close(out);
	return -ENOMEM;
}

static struct instance *find_instance(const struct descriptor *descriptor)
{
	vector_for_each(instance, &inotify.instances) {
		if (same_file((*instance)->guests_end, file_id_of(&descriptor->real)))
			return *instance;
	}
	return NULL;
}

int inotify_set_watch(const struct descriptor *descriptor, int refusal, struct node *node,
		      uint32_t mask)
{
	scoped_lock(&inotify.lock);

	struct instance *instance = find_instance(descriptor);

	if (!instance || refusal < 0)
		return instance ? refusal : -EINVAL;
	host_read_events(inotify.kernel, take_event); /* what came before is not for this watch */
	return watch_set(instance, node, mask);
}

int vfs_watch_remove(const struct vfs_caller *caller, int fd, int number)
{
	scoped_session();
	struct descriptor descriptor;
	int err = descriptor_identify(caller->tid, fd, &descriptor);

	if (err < 0)
		return err;
	inotify_catch_up();

	scoped_lock(&inotify.lock);

	struct instance *instance = find_instance(&descriptor);

	return instance ? watch_remove(instance, number) : -EINVAL;
}

bool vfs_inotify_has_events(const struct vfs_caller *caller, int fd)
{
	scoped_session();
	struct descriptor descriptor;

	if (inotify.epoll < 0 || descriptor_identify(caller->tid, fd, &descriptor) < 0)
		return false;
	inotify_catch_up();

	scoped_lock(&inotify.lock);
	struct instance *instance = find_instance(&descriptor);

	if (instance)
		instance_flush(instance);
	return instance && instance_has_unread(instance);
}
