#include "vfs/inotify/watch.h"

#include <stdio.h>

#include "protocol/emulator.h"
#include "vfs/lower/host_events.h"
#include "vfs/lower/lookup.h"
#include "vfs/lower/origin.h"
#include "vfs/tree/descriptor.h"

#define WRITING (IN_MODIFY | IN_CLOSE_WRITE)
#define EDITS \
	(WRITING | IN_ATTRIB | IN_MOVE | IN_CREATE | IN_DELETE | IN_DELETE_SELF | IN_MOVE_SELF)

/* What is kept on a watched node, and on the directory in which the host has one. */
struct watched {
	uint64_t number;      /* 0 unless guests watch it; then it is pinned */
	uint32_t mask;	      /* of all the watches that it has had since */
	struct entry *name;   /* where the host has it, while guests watch it; pinned */
	unsigned names_below; /* how many such names are in this directory */
	int host_watch;
};

static struct kernel_watches {
	struct host_fd inotify;
	int of_scratch;		 /* the watch on the backing files, or 0 */
	struct id_map of_host;	 /* a watch -> node */
	struct id_map of_guests; /* a number -> node */
	struct node *leaving;	 /* a watched file that the host is moving */
	uint32_t leaving_cookie;
	bool has_arrived; /* in a directory of the view */
} kernel;

atomic_size_t watch_count;
static uint64_t last_number;
static bool has_told;

void watch_start(struct host_fd inotify)
{
	kernel.inotify = inotify;
}

static bool make_watched(struct node *node)
{
	if (!node->watched)
		node->watched = vfs_allocate(sizeof(*node->watched));
	return node->watched;
}

static void unwatch_host(struct node *node)
{
	if (id_map_get(&kernel.of_host, number_key(node->watched->host_watch)) != node)
		return;
	id_map_remove(&kernel.of_host, number_key(node->watched->host_watch));
	inotify_rm_watch(kernel.inotify.raw, node->watched->host_watch);
}

static int add_host_watch(struct node *node, struct host_fd file, uint32_t mask)
{
	const int number = host_watch(kernel.inotify, file, mask);

	if (number < 0)
		return number;
	if (node->watched->host_watch != number)
		unwatch_host(node); /* a directory's node outlives the host's inode */
	node->watched->host_watch = number;
	return id_map_put(&kernel.of_host, number_key(number), node);
}

/*
 * Only the directory above tells where a file is moved to, or that a directory has been removed
 * while the supervisor has it open. `entry` is NULL to end this.
 */
static void watch_name(struct node *node, struct entry *entry)
{
	struct entry *former = node->watched->name;
	struct host_pin parent;

	if (former && former->watched == node)
		former->watched = NULL;
	node->watched->name = entry;
	if (entry) {
		entry->watched = node;
		entry->pins++;
		node_pin(entry->parent)->watched->names_below++;
		if (origin_directory(entry->parent, &parent) == 0)
			add_host_watch(entry->parent, parent.fd, IN_DELETE | IN_MOVE);
	}
	if (!former)
		return;
	former->pins--;
	node_unpin(former->parent);
	if (--former->parent->watched->names_below == 0 && !former->parent->watched->number)
		unwatch_host(former->parent);
}

/* Devices, and who reads the system's files, would tell what else the host is doing. */
static int watch_host(struct node *node, uint32_t mask)
{
	scoped_pin file = {HOST_FD_NONE};
	struct host_pin directory = {HOST_FD_NONE};
	struct statx status;

	if (mount_is_kernel(node->mount) ||
	    (node->directory ? !node->directory->shows_host
			     : node->type != S_IFREG || !state_has_hosts_content(node_state(node))))
		return 0;

	int result = node->directory ? origin_directory(node, &directory)
				     : lookup_pin_origin(node, &file, &status);

	if (result < 0)
		return result == -ENOENT ? 0 : result;

	struct entry *origin = node->origin;

	if (origin && !make_watched(origin->parent))
		return -ENOMEM;
	if (origin && !origin->part && !is_home_root(node))
		watch_name(node, origin);
	return add_host_watch(node, node->directory ? directory.fd : file.fd,
			      EDITS | (node->mount->kind == MOUNT_TARGET ? mask & READING : 0));
}

static int add_sources(struct node *node, uint32_t mask)
{
	int number = host_watch(kernel.inotify, vfs.scratch.data, WRITING | (mask & READING));

	if (number < 0)
		return number;
	kernel.of_scratch = number;
	return watch_host(node, mask);
}

/* After the node's last watch has gone. */
static void remove_sources(struct node *node)
{
	watch_name(node, NULL);
	if (kernel.leaving == node)
		kernel.leaving = NULL;
	if (node->watched->names_below == 0)
		unwatch_host(node);
	if (watch_count == 0 && kernel.of_scratch) {
		inotify_rm_watch(kernel.inotify.raw, kernel.of_scratch);
		kernel.of_scratch = 0;
	}
}

int64_t watch_hold(struct node *node, uint32_t mask)
{
	if (!make_watched(node))
		return -ENOMEM;

	struct watched *watched = node->watched;
	int err = add_sources(node, mask);

	if (!watched->number) {
		if (err == 0)
			err = id_map_put(&kernel.of_guests, number_key(++last_number), node);
		if (err < 0) {
			remove_sources(node);
			return err;
		}
		node_pin(node)->watched->number = last_number;
		watch_count++;
	}
	watched->mask |= mask;
	return err < 0 ? err : (int64_t)watched->number;
}

void watch_release(uint64_t number)
{
	struct node *node = id_map_get(&kernel.of_guests, number_key(number));

	if (!node)
		return;
	id_map_remove(&kernel.of_guests, number_key(number));
	node->watched->number = node->watched->mask = 0;
	watch_count--;
	remove_sources(node);
	node_unpin(node);
}

void watch_tell(const struct watch_order *order, const struct passed_fds *socket)
{
	has_told = true;
	emulator_tell((struct emulator_question){{EMULATOR_WATCHES, .value = order->kind},
						 order,
						 .size = sizeof(*order)},
		      socket);
}

bool watch_has_told(void)
{
	const bool result = has_told;

	has_told = false;
	return result;
}

uint32_t watch_mask(const struct node *node)
{
	return node->watched ? node->watched->mask : 0;
}

void watch_report(struct node *node, uint32_t mask, uint32_t cookie, const char *name)
{
	if (!(watch_mask(node) & mask & IN_ALL_EVENTS))
		return;

	struct watch_order order = {WATCHES_EVENT, mask, cookie, .file = node->watched->number};

	snprintf(order.name, sizeof(order.name), "%s", name ?: "");
	watch_tell(&order, NULL);
}

static uint32_t kind_of(const struct node *node)
{
	return node->directory ? IN_ISDIR : 0;
}

void watch_report_name(const struct entry *entry, const struct node *node, uint32_t event,
		       uint32_t cookie)
{
	watch_report(entry->parent, event | kind_of(node), cookie, entry->name);
}

void watch_report_file(struct node *node, uint32_t event)
{
	struct entry *home = node->home;

	if (home && home->node == node)
		watch_report_name(home, node, event, 0);
	watch_report(node, event | kind_of(node), 0, NULL);
}

void watch_report_gone(struct node *node)
{
	if (!node->watched || !node->watched->number)
		return;
	watch_tell(&(struct watch_order){WATCHES_GONE, .file = node->watched->number}, NULL);
	watch_release(node->watched->number);
}

/* Whoever hears of the edit must also see it. Returns whether the name shows the host's file. */
static bool refresh_name(struct node *parent, const struct inotify_event *event)
{
	scoped_lock(&parent->directory->lock);

	struct entry *entry = directory_find_or_add(parent, event->name);

	if (!entry || entry->changed || entry->fixed || parent->directory->barred)
		return false;
	freshness_expire(entry);
	/* cordon's own state directory is there, and yet is not found. */
	return !(event->mask & IN_ISDIR) || (event->mask & (IN_DELETE | IN_MOVED_FROM)) ||
	       (parent->directory->gone && (event->mask & (IN_CREATE | IN_MOVED_TO))) ||
	       (lookup_refresh(entry) == 0 && entry->node);
}

static void follow_name(struct node *parent, const struct inotify_event *event)
{
	lock_take(&parent->directory->lock);

	struct entry *entry = directory_find_or_add(parent, event->name);
	struct node *node = entry && !entry->changed && !entry->fixed ? entry->watched : NULL;

	lock_release(&parent->directory->lock);
	if (node && (event->mask & IN_MOVED_FROM)) {
		kernel.leaving = node;
		kernel.leaving_cookie = event->cookie;
		kernel.has_arrived = false;
	} else if (entry && kernel.leaving && (event->mask & IN_MOVED_TO) &&
		   event->cookie == kernel.leaving_cookie) {
		watch_name(kernel.leaving, entry);
		kernel.has_arrived = true;
	} else if (node && node->directory && (event->mask & IN_DELETE) &&
		   !node->directory->holds_changes) {
		watch_report_gone(node);
	}
}

/* The kernel tells of a move in this order: the old name, the new name, and the file itself. */
static void end_move(struct node *node)
{
	if (move_pointer(&kernel.leaving) == node && kernel.has_arrived)
		return;
	/* It may have left the view. */
	unwatch_host(node);
	watch_name(node, NULL);
}

/* A stub may hold a descriptor from before the watch, which its program never asked for. */
static bool is_end_of_guess(struct node *node, const struct inotify_event *event)
{
	if (!(event->mask & IN_CLOSE_NOWRITE) || !node->directory)
		return (event->mask & IN_CLOSE_NOWRITE) && node->use.was_guessed;

	scoped_lock(&node->directory->lock);
	const struct entry *entry =
		event->len ? directory_find(node->directory, event->name) : NULL;

	return entry && entry->node && entry->node->use.was_guessed;
}

static void on_host_event(const struct inotify_event *event)
{
	struct node *node = id_map_get(&kernel.of_host, number_key(event->wd));

	/* The supervisor's own listings would count as reading. */
	if (!node || ((event->mask & READING) && (event->mask & IN_ISDIR)) ||
	    is_end_of_guess(node, event))
		return;
	freshness_catch_up(); /* whoever hears of this edit must see the earlier ones too */
	if (event->mask & IN_MOVE_SELF)
		end_move(node);
	if (event->len > 0) {
		if (node->directory && (event->mask & (IN_DELETE | IN_MOVE)))
			follow_name(node, event);
		if (node->directory && refresh_name(node, event))
			watch_report(node, event->mask, event->cookie, event->name);
		return;
	}
	if (node->directory ? node->directory->holds_changes && (event->mask & IN_DELETE_SELF)
			    : !state_has_hosts_content(node_state(node)))
		return;

	struct entry *origin = node->origin;

	if (origin) {
		scoped_lock(&origin->parent->directory->lock);
		freshness_expire(origin);
	}
	if (event->mask & IN_DELETE_SELF)
		watch_report_gone(node);
	else
		watch_report(node, event->mask, 0, NULL);
}

void watch_take_event(const struct inotify_event *event)
{
	struct node *node;

	if (event->mask & IN_Q_OVERFLOW)
		watch_tell(&(struct watch_order){.kind = WATCHES_OVERFLOW}, NULL);
	else if (event->wd != kernel.of_scratch)
		on_host_event(event);
	else if (event->len > 0 && (node = identity_of_backing(event->name)))
		watch_report_file(node, event->mask);
}
