#include "vfs/inotify/watch.h"

#include <sys/epoll.h>
#include <unistd.h>

#include "vfs/inotify/queue.h"
#include "vfs/permission.h"
#include "vfs/resolve.h"

#define KNOWN_FLAGS                                                                              \
	(IN_ALL_EVENTS | IN_UNMOUNT | IN_Q_OVERFLOW | IN_IGNORED | IN_ONLYDIR | IN_DONT_FOLLOW | \
	 IN_EXCL_UNLINK | IN_MASK_CREATE | IN_MASK_ADD | IN_ISDIR | IN_ONESHOT)

/* The kernel's cookies count up from 0. */
#define OWN_COOKIE 0x80000000U

struct watch {
	struct watch *next; /* on the node */
	struct watcher *watcher;
	struct node *node; /* pinned */
	int number;
	uint32_t mask;
};

static struct file_id key_of(int number)
{
	return (struct file_id){.inode = (uint64_t)number};
}

int watches_create(struct vfs *vfs)
{
	vfs->watches = calloc(1, sizeof(*vfs->watches));
	if (!vfs->watches)
		return -ENOMEM;
	pthread_mutex_init(&vfs->watches->lock, NULL);
	vfs->watches->bell = -1;
	vfs->watches->kernel = HOST_FD_NONE;
	vfs->watches->of_host.seed = vfs->seed;
	return 0;
}

static void take_off_node(struct vfs *vfs, struct watch *watch)
{
	struct node *node = watch->node;
	struct watch **link = &node->watches;

	while (*link != watch)
		link = &(*link)->next;
	*link = watch->next;
	vfs->watches->count--;
	if (!node->watches)
		watch_sources_remove(vfs, node);
	node_unpin(node);
	vfs_free(vfs, watch);
}

static void remove_watch(struct vfs *vfs, struct watch *watch)
{
	watcher_send(vfs->watches, watch->watcher, watch->number,
		     (struct watch_event){.mask = IN_IGNORED});
	id_map_remove(&watch->watcher->watches, key_of(watch->number));
	take_off_node(vfs, watch);
}

static void remove_watcher(struct vfs *vfs, struct watcher *watcher)
{
	struct watcher **link = &vfs->watches->watchers;

	for (size_t i = 0; i < watcher->watches.capacity; i++) {
		if (watcher->watches.slots[i].value)
			take_off_node(vfs, watcher->watches.slots[i].value);
	}
	while (*link != watcher)
		link = &(*link)->next;
	*link = watcher->next;
	vfs->watches->watcher_count--;
	watcher_free(vfs->watches, watcher);
}

void watches_destroy(struct vfs *vfs)
{
	struct watches *watches = vfs->watches;

	if (!watches)
		return;
	while (watches->watchers)
		remove_watcher(vfs, watches->watchers);
	host_fd_close(&(struct host_fd){watches->bell});
	host_fd_close(&watches->kernel);
	id_map_free(&watches->of_host);
	free(watches);
}

void watch_report(struct vfs *vfs, struct node *watched, struct watch_event event)
{
	struct watch *next;

	for (struct watch *watch = watched->watches; watch; watch = next) {
		next = watch->next;
		if (!(watch->mask & event.mask & IN_ALL_EVENTS))
			continue;
		watcher_send(vfs->watches, watch->watcher, watch->number, event);
		if (watch->mask & IN_ONESHOT)
			remove_watch(vfs, watch);
	}
}

static uint32_t kind_of(const struct node *node)
{
	return node->directory ? IN_ISDIR : 0;
}

void watch_report_file(struct vfs *vfs, struct node *node, uint32_t event)
{
	struct entry *home = node->home;

	if (home && home->node == node)
		watch_report(vfs, home->parent,
			     (struct watch_event){event | kind_of(node), 0, home->name});
	watch_report(vfs, node, (struct watch_event){.mask = event | kind_of(node)});
}

void watch_report_gone(struct vfs *vfs, struct node *node)
{
	watch_report(vfs, node, (struct watch_event){.mask = IN_DELETE_SELF});
	while (node->watches)
		remove_watch(vfs, node->watches);
}

void watch_report_overflow(struct vfs *vfs)
{
	for (struct watcher *watcher = vfs->watches->watchers; watcher; watcher = watcher->next)
		watcher_send(vfs->watches, watcher, -1,
			     (struct watch_event){.mask = IN_Q_OVERFLOW});
}

void watch_catch_up(struct vfs *vfs)
{
	if (vfs->watches->count == 0)
		return;

	scoped_lock(&vfs->watches->lock);
	watch_sources_read(vfs);
}

void watch_note_file(struct vfs *vfs, struct node *node, uint32_t event)
{
	if (vfs->watches->count == 0)
		return;

	scoped_lock(&vfs->watches->lock);
	watch_sources_read(vfs);
	watch_report_file(vfs, node, event);
}

void watch_note_added(struct vfs *vfs, struct entry *entry, struct node *node)
{
	if (vfs->watches->count == 0)
		return;

	scoped_lock(&vfs->watches->lock);
	watch_report(vfs, node, (struct watch_event){.mask = IN_ATTRIB}); /* of a further link */
	watch_report(vfs, entry->parent,
		     (struct watch_event){IN_CREATE | kind_of(node), 0, entry->name});
}

void watch_note_move(struct vfs *vfs, struct entry *from, struct entry *to, struct node *node)
{
	if (vfs->watches->count == 0)
		return;

	scoped_lock(&vfs->watches->lock);

	uint32_t cookie = ++vfs->watches->last_cookie | OWN_COOKIE;

	watch_report(vfs, from->parent,
		     (struct watch_event){IN_MOVED_FROM | kind_of(node), cookie, from->name});
	watch_report(vfs, to->parent,
		     (struct watch_event){IN_MOVED_TO | kind_of(node), cookie, to->name});
	watch_report(vfs, node, (struct watch_event){.mask = IN_MOVE_SELF});
}

void watch_note_removed(struct vfs *vfs, struct entry *entry, struct node *node)
{
	if (vfs->watches->count == 0)
		return;

	scoped_lock(&vfs->watches->lock);
	if (!node->directory)
		watch_report(vfs, node, (struct watch_event){.mask = IN_ATTRIB});
	if (node_state(node).attr.links == 0)
		watch_report_gone(vfs, node);
	if (entry)
		watch_report(vfs, entry->parent,
			     (struct watch_event){IN_DELETE | kind_of(node), 0, entry->name});
}

static void attend(struct vfs *vfs)
{
	struct epoll_event ready[WATCHER_LIMIT + 1];
	int count = epoll_wait(vfs->watches->bell, ready, ARRAY_LENGTH(ready), 0);

	for (int i = 0; i < count; i++) {
		if (!ready[i].data.ptr)
			watch_sources_read(vfs);
		else if (ready[i].events & EPOLLHUP)
			remove_watcher(vfs, ready[i].data.ptr);
		else
			watcher_flush(vfs->watches, ready[i].data.ptr);
	}
}

struct host_fd vfs_watch_bell(struct vfs *vfs)
{
	return (struct host_fd){vfs->watches->bell};
}

void vfs_watch_attend(struct vfs *vfs)
{
	scoped_session(vfs);
	scoped_lock(&vfs->watches->lock);
	attend(vfs);
}

int vfs_watcher_create(struct vfs *vfs, bool nonblocking, struct host_fd *out)
{
	struct watches *watches = vfs->watches;
	struct watcher *watcher = NULL;

	scoped_session(vfs);
	scoped_lock(&watches->lock);

	int err = watch_sources_open(vfs);

	if (err < 0)
		return err;
	attend(vfs); /* some may have been closed just now */
	err = watches->watcher_count < WATCHER_LIMIT
		      ? watcher_create(watches, nonblocking, &watcher, out)
		      : -EMFILE;
	if (err < 0)
		return err;
	watcher->next = watches->watchers;
	watches->watchers = watcher;
	watches->watcher_count++;
	return 0;
}

static struct watcher *find_watcher(struct watches *watches, const struct descriptor *descriptor)
{
	struct watcher *watcher = watches->watchers;

	while (watcher && !same_file(watcher->guests_end, file_id_of(&descriptor->real)))
		watcher = watcher->next;
	return watcher;
}

static int add_watch(struct vfs *vfs, struct watcher *watcher, struct node *node, uint32_t mask)
{
	if (vfs->watches->count >= WATCH_LIMIT || watcher->last_number == INT_MAX)
		return -ENOSPC;

	struct watch *watch = vfs_allocate(vfs, sizeof(*watch));

	if (!watch || id_map_put(&watcher->watches, key_of(watcher->last_number + 1), watch) < 0) {
		vfs_free(vfs, watch);
		return -ENOMEM;
	}
	*watch = (struct watch){node->watches, watcher, node_pin(node), ++watcher->last_number,
				mask};
	node->watches = watch;
	vfs->watches->count++;
	return watch->number;
}

static int set_watch(struct vfs *vfs, struct watcher *watcher, struct node *node, uint32_t mask)
{
	struct watch *watch = node->watches;

	while (watch && watch->watcher != watcher)
		watch = watch->next;
	if (watch && (mask & IN_MASK_CREATE))
		return -EEXIST;

	int result = watch_sources_add(vfs, node, mask);

	if (result == 0 && watch)
		watch->mask = mask | (mask & IN_MASK_ADD ? watch->mask : 0);
	if (result == 0)
		result = watch ? watch->number : add_watch(vfs, watcher, node, mask);
	if (!node->watches)
		watch_sources_remove(vfs, node);
	return result;
}

static int watch_once(const struct vfs_caller *caller, const struct descriptor *descriptor,
		      struct vfs_path path, uint32_t mask)
{
	struct vfs *vfs = caller->vfs;
	struct place place;
	int err = resolve_existing(caller, path, &place);

	if (err == 0 && (mask & IN_ONLYDIR) && !(place.node && place.node->directory))
		err = -ENOTDIR;
	if (err == 0)
		err = place.node && !node_state(place.node).withheld
			      ? may_access(vfs, place.node, R_OK)
			      : -EACCES;

	scoped_lock(&vfs->watches->lock);

	struct watcher *watcher = find_watcher(vfs->watches, descriptor);

	if (!watcher || err < 0)
		return watcher ? err : -EINVAL;
	watch_sources_read(vfs); /* what happened before is not for this watch */
	return set_watch(vfs, watcher, place.node, mask);
}

int vfs_watch_add(const struct vfs_caller *caller, int fd, struct vfs_path path, uint32_t mask)
{
	struct descriptor descriptor;

	if (!mask || (mask & ~KNOWN_FLAGS) || ((mask & IN_MASK_ADD) && (mask & IN_MASK_CREATE)))
		return -EINVAL;
	path.follow = !(mask & IN_DONT_FOLLOW);

	scoped_session(caller->vfs);

	int err = descriptor_identify(caller->vfs, caller->tid, fd, &descriptor);

	return err < 0 ? err : retry_while_stale(watch_once(caller, &descriptor, path, mask));
}

int vfs_watch_remove(const struct vfs_caller *caller, int fd, int number)
{
	scoped_session(caller->vfs);
	struct vfs *vfs = caller->vfs;
	struct descriptor descriptor;
	int err = descriptor_identify(vfs, caller->tid, fd, &descriptor);

	if (err < 0)
		return err;
	watch_catch_up(vfs);

	scoped_lock(&vfs->watches->lock);

	struct watcher *watcher = find_watcher(vfs->watches, &descriptor);
	struct watch *watch = watcher ? id_map_get(&watcher->watches, key_of(number)) : NULL;

	if (!watch)
		return -EINVAL;
	remove_watch(vfs, watch);
	return 0;
}
