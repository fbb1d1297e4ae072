/* What only the kernel sees: guests' writes to backing files, and the host's edits. */
#include <sys/epoll.h>
#include <unistd.h>

#include "vfs/inotify/watch.h"
#include "vfs/lower/lookup.h"
#include "vfs/tree/descriptor.h"

#define WRITING (IN_MODIFY | IN_CLOSE_WRITE)
#define READING (IN_ACCESS | IN_CLOSE_NOWRITE)
#define EDITS \
	(WRITING | IN_ATTRIB | IN_MOVE | IN_CREATE | IN_DELETE | IN_DELETE_SELF | IN_MOVE_SELF)

int watch_sources_open(struct vfs *vfs)
{
	struct watches *watches = vfs->watches;
	scoped_fd bell = HOST_FD_NONE;
	scoped_fd kernel = HOST_FD_NONE;

	if (watches->bell >= 0)
		return 0;
	if (host_fd_adopt(inotify_init1(IN_CLOEXEC | IN_NONBLOCK), &kernel) < 0 ||
	    host_fd_adopt(epoll_create1(EPOLL_CLOEXEC), &bell) < 0 ||
	    epoll_ctl(bell.raw, EPOLL_CTL_ADD, kernel.raw,
		      &(struct epoll_event){.events = EPOLLIN}) < 0)
		return last_error();
	watches->kernel = host_fd_move(&kernel);
	watches->bell = host_fd_move(&bell).raw;
	vfs->guests.wake(vfs->guests.self);
	return 0;
}

static struct file_id key_of(int number)
{
	return (struct file_id){.inode = (uint64_t)number};
}

static void unwatch_host(struct watches *watches, struct node *node)
{
	if (id_map_get(&watches->of_host, key_of(node->host_watch)) != node)
		return;
	id_map_remove(&watches->of_host, key_of(node->host_watch));
	inotify_rm_watch(watches->kernel.raw, node->host_watch);
}

static int add_host_watch(struct watches *watches, struct node *node, struct host_fd file,
			  uint32_t mask)
{
	const int number = host_watch(watches->kernel, file, mask);

	if (number < 0)
		return number;
	if (node->host_watch != number)
		unwatch_host(watches, node); /* a directory's node outlives the host's inode */
	node->host_watch = number;
	return id_map_put(&watches->of_host, key_of(number), node);
}

/*
 * Only the directory above tells where a file is moved to, or that a directory has been removed
 * while the supervisor has it open. `entry` is NULL to end this.
 */
static void watch_name(struct vfs *vfs, struct node *node, struct entry *entry)
{
	struct entry *former = node->watched_name;
	struct host_pin parent;

	if (former && former->watched == node)
		former->watched = NULL;
	node->watched_name = entry;
	if (entry) {
		entry->watched = node;
		entry->parent->watched_names++;
		if (lookup_host_directory(vfs, entry->parent, &parent) == 0)
			add_host_watch(vfs->watches, entry->parent, parent.fd, IN_DELETE | IN_MOVE);
	}
	if (former && --former->parent->watched_names == 0 && !former->parent->watches)
		unwatch_host(vfs->watches, former->parent);
}

/* Devices, and who reads the system's files, would tell what else the host is doing. */
static int watch_host(struct vfs *vfs, struct node *node, uint32_t mask)
{
	scoped_pin file = {HOST_FD_NONE};
	struct host_pin directory = {HOST_FD_NONE};
	struct statx status;

	if (mount_is_kernel(node->mount) ||
	    (node->directory ? node->directory->kind != DIRECTORY_HOST
			     : node->type != S_IFREG || node_state(node).source != SOURCE_HOST))
		return 0;

	int result = node->directory ? lookup_host_directory(vfs, node, &directory)
				     : lookup_pin_origin(vfs, node, &file, &status);

	if (result < 0)
		return result == -ENOENT ? 0 : result;

	struct entry *origin = node->origin;

	if (origin && !origin->part && !is_home_root(node))
		watch_name(vfs, node, origin);
	return add_host_watch(vfs->watches, node, node->directory ? directory.fd : file.fd,
			      EDITS | (node->mount->kind == MOUNT_TARGET ? mask & READING : 0));
}

int watch_sources_add(struct vfs *vfs, struct node *node, uint32_t mask)
{
	int number =
		host_watch(vfs->watches->kernel, vfs->scratch.data, WRITING | (mask & READING));

	if (number < 0)
		return number;
	vfs->watches->of_scratch = number;
	return watch_host(vfs, node, mask);
}

void watch_sources_remove(struct vfs *vfs, struct node *node)
{
	struct watches *watches = vfs->watches;

	watch_name(vfs, node, NULL);
	if (watches->leaving == node)
		watches->leaving = NULL;
	if (node->watched_names == 0)
		unwatch_host(watches, node);
	if (watches->count == 0 && watches->of_scratch) {
		inotify_rm_watch(watches->kernel.raw, watches->of_scratch);
		watches->of_scratch = 0;
	}
}

static void on_scratch_event(struct vfs *vfs, const struct inotify_event *event)
{
	if (event->len == 0 || event->name[0] != SCRATCH_CONTENT)
		return;

	struct node *node = identity_of_backing(vfs, strtoull(event->name + 1, NULL, 10));

	if (node)
		watch_report_file(vfs, node, event->mask);
}

/* Whoever hears of the edit must also see it. Returns whether the name shows the host's file. */
static bool refresh_name(struct vfs *vfs, struct node *parent, const struct inotify_event *event)
{
	scoped_lock(&parent->directory->lock);

	struct entry *entry = directory_find_or_add(vfs, parent, event->name);

	if (!entry || entry->changed || entry->fixed || parent->directory->barred)
		return false;
	lookup_expire(vfs, entry);
	/* cordon's own state directory is there, and yet is not found. */
	return !(event->mask & IN_ISDIR) || (event->mask & (IN_DELETE | IN_MOVED_FROM)) ||
	       (parent->directory->gone && (event->mask & (IN_CREATE | IN_MOVED_TO))) ||
	       (lookup_refresh(vfs, entry) == 0 && entry->node);
}

static void follow_name(struct vfs *vfs, struct node *parent, const struct inotify_event *event)
{
	struct watches *watches = vfs->watches;

	pthread_mutex_lock(&parent->directory->lock);

	struct entry *entry = directory_find_or_add(vfs, parent, event->name);
	struct node *node = entry && !entry->changed && !entry->fixed ? entry->watched : NULL;

	pthread_mutex_unlock(&parent->directory->lock);
	if (node && (event->mask & IN_MOVED_FROM)) {
		watches->leaving = node;
		watches->leaving_cookie = event->cookie;
		watches->has_arrived = false;
	} else if (entry && watches->leaving && (event->mask & IN_MOVED_TO) &&
		   event->cookie == watches->leaving_cookie) {
		watch_name(vfs, watches->leaving, entry);
		watches->has_arrived = true;
	} else if (node && node->directory && (event->mask & IN_DELETE) &&
		   !node->directory->holds_changes) {
		watch_report_gone(vfs, node);
	}
}

/* The kernel tells of a move in this order: the old name, the new name, and the file itself. */
static void end_move(struct vfs *vfs, struct node *node)
{
	if (move_pointer(&vfs->watches->leaving) == node && vfs->watches->has_arrived)
		return;
	/* It may have left the view. */
	unwatch_host(vfs->watches, node);
	watch_name(vfs, node, NULL);
}

static void on_host_event(struct vfs *vfs, const struct inotify_event *event)
{
	struct node *node = id_map_get(&vfs->watches->of_host, key_of(event->wd));

	/* The supervisor's own listings would count as reading. */
	if (!node || ((event->mask & READING) && (event->mask & IN_ISDIR)))
		return;
	freshness_catch_up(vfs); /* whoever hears of this edit must see the earlier ones too */
	if (event->mask & IN_MOVE_SELF)
		end_move(vfs, node);
	if (event->len > 0) {
		if (node->directory && (event->mask & (IN_DELETE | IN_MOVE)))
			follow_name(vfs, node, event);
		if (node->directory && refresh_name(vfs, node, event))
			watch_report(vfs, node,
				     (struct watch_event){event->mask, event->cookie, event->name});
		return;
	}
	if (node->directory ? node->directory->holds_changes && (event->mask & IN_DELETE_SELF)
			    : node_state(node).source != SOURCE_HOST)
		return;

	struct entry *origin = node->origin;

	if (origin) {
		scoped_lock(&origin->parent->directory->lock);
		lookup_expire(vfs, origin);
	}
	if (event->mask & IN_DELETE_SELF)
		watch_report_gone(vfs, node);
	else
		watch_report(vfs, node, (struct watch_event){.mask = event->mask});
}

static void take_event(void *self, const struct inotify_event *event)
{
	struct vfs *vfs = self;

	if (event->mask & IN_Q_OVERFLOW)
		watch_report_overflow(vfs);
	else if (event->wd == vfs->watches->of_scratch)
		on_scratch_event(vfs, event);
	else
		on_host_event(vfs, event);
}

void watch_sources_read(struct vfs *vfs)
{
	host_read_events(vfs->watches->kernel, take_event, vfs);
}
