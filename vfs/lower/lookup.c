#include "vfs/lower/lookup.h"

#include <unistd.h>

#include "vfs/lower/attributes.h"
#include "vfs/lower/databases.h"
#include "vfs/lower/denied.h"
#include "vfs/lower/lost_links.h"
#include "vfs/lower/metacopy.h"
#include "vfs/lower/origin.h"
#include "vfs/lower/vacated.h"
#include "vfs/lower/withhold.h"
#include "vfs/tree/descriptor.h"
#include "vfs/tree/lookup_cache.h"

/* By --deny-read, or for being a private file of the system's. */
static bool is_private_or_denied(const struct entry *origin, mode_t mode)
{
	const struct mount *mount = entry_mount(origin);

	if (S_ISREG(mode) && deny_rules_cover_entry(origin))
		return true;
	return !origin->exempt && !(mode & S_IROTH) &&
	       (mount->kind == MOUNT_SYSTEM || mount->kind == MOUNT_PROC ||
		mount->kind == MOUNT_SYS);
}

void lookup_take_status(struct node *node, const struct statx *status, const struct lease *lease)
{
	const struct entry *origin = node->origin;

	scoped_lock(&node->lock);
	if (!state_has_hosts_content(node->state) || (status->stx_mode & S_IFMT) != node->type ||
	    (node->state.is_metacopy && !metacopy_shows(node, status)))
		return;
	attributes_take(node, origin, status, lease);
	node->state.withheld = node->lower.off_limits ||
			       is_private_or_denied(origin, status->stx_mode) ||
			       withhold_judge(node, status) ||
			       (node->state.is_metacopy && node->lower.substituted);
	if (node->directory && node->directory->aliases_scanned &&
	    node->directory->aliases_scanned != ctime_ns(status))
		node->directory->aliases_scanned = 0;
	if (node->directory)
		node->directory->barred =
			node->lower.off_limits || (entry_mount(origin)->kind == MOUNT_SYSTEM &&
						   !(status->stx_mode & S_IXOTH));
	cache_update_node(node);
}

/* Inode numbers are used again at once, so the birth time counts too. */
static bool is_same_host_file(struct node *node, const struct statx *status)
{
	scoped_lock(&node->lock);
	if (node->state.is_metacopy)
		return metacopy_shows(node, status);
	return node->type == (status->stx_mode & S_IFMT) &&
	       same_file(node_file_id(node), file_id_of(status)) &&
	       same_time(node->birth, birth_of(status));
}

/* A new link can have the old one's inode number, and all of its times. */
static bool has_same_text(const struct node *node, struct host_pin parent, const char *name)
{
	char link[PATH_MAX];

	return !node->link ||
	       (read_link_at(parent.fd, name, link) >= 0 && text_equal(link, node->link));
}

/* A procfs mounted inside the view would show the supervisor's own entries. */
static void guard_against_procfs(struct node *node, struct host_pin parent,
				 const struct statx *status)
{
	struct entry *origin = node->origin;
	scoped_pin pin = {HOST_FD_NONE};

	if (mount_is_kernel(node->mount) || entry_is_view_file(origin) ||
	    (!(status->stx_attributes & STATX_ATTR_MOUNT_ROOT) && !origin->part))
		return;
	node->lower.off_limits =
		host_pin(parent, origin->name, &pin) < 0 || host_is_kernel_interface(pin);
}

/* Returns -ENOENT if the host has nothing at the entry that guests may know of. */
static int stat_origin(struct entry *entry, struct host_pin *parent, struct statx *status)
{
	*parent = (struct host_pin){HOST_FD_NONE};
	if (entry_is_view_file(entry))
		return stat_descriptor(entry->part->content, status);

	int err = directory_hides(entry->parent->directory, entry->name)
			  ? -ENOENT
			  : origin_parent(entry, parent);

	if (err == 0)
		err = stat_name(parent->fd, entry->name, status);
	return err == 0 && (is_state_directory(status) || vacated_hides(entry, status)) ? -ENOENT
											: err;
}

/* The node outlives the host's inode, as when a checkout removes a directory and makes it again. */
static void update_directory(struct node *node, struct host_pin parent, const struct statx *status,
			     const struct lease *lease)
{
	struct directory *directory = node->directory;
	bool replaced = directory->gone || !is_same_host_file(node, status);
	scoped_pin pin = {HOST_FD_NONE};

	if (replaced)
		guard_against_procfs(node, parent, status);
	lookup_take_status(node, status, lease);
	/* Other threads may be using the number, so it is swapped and not closed. */
	directory->gone = replaced && directory->host >= 0 &&
			  (host_pin_directory(parent, node->origin->name, &pin) < 0 ||
			   dup3(pin.fd.raw, directory->host, O_CLOEXEC) < 0);
	if (!replaced)
		return;
	freshness_expire_directory(node);
	/* That has ended its watch, but its own attributes are as good as any unwatched ones. */
	lookup_take_status(
		node, status,
		&(struct lease){lease->expires_unwatched, lease->expires_unwatched, lease->edits});
}

static struct node *known_hard_link(struct entry *entry, const struct statx *status)
{
	struct node *node = lost_links_find(entry, status);

	if (!node || !node->lower.shared || node->mount != entry_mount(entry) ||
	    !is_same_host_file(node, status))
		return NULL;

	struct node_state state = node_state(node);

	/* A name that is withheld has a node of its own. */
	if (state.attr.links == 0 || state.withheld ||
	    is_private_or_denied(entry, status->stx_mode) ||
	    !withhold_shows(node->origin, status) || !withhold_shows(entry, status))
		return NULL;
	return node;
}

static int create_file_node(struct entry *entry, struct host_pin parent, const struct statx *status,
			    struct node **out)
{
	char link[PATH_MAX];
	int err = S_ISLNK(status->stx_mode) ? read_link_at(parent.fd, entry->name, link) : 0;

	if (err < 0)
		return err == -EINVAL ? -ENOENT : err;
	*out = node_create_host(entry, status->stx_mode & S_IFMT,
				S_ISLNK(status->stx_mode) ? link : NULL);
	if (!*out)
		return -ENOMEM;
	if (status->stx_nlink > 1)
		(*out)->state.link_delta = -lost_links_of(status);
	guard_against_procfs(*out, parent, status);
	return 0;
}

static int found_file(struct entry *entry, struct host_pin parent, const struct statx *status,
		      const struct lease *lease)
{
	struct node *node = entry->node;

	if (!node || !is_same_host_file(node, status) || node_state(node).attr.links == 0)
		node = status->stx_nlink > 1 ? known_hard_link(entry, status) : NULL;
	if (node && !has_same_text(node, parent, entry->name))
		node = NULL;
	if (!node) {
		int err = create_file_node(entry, parent, status, &node);

		if (err < 0)
			return err;
	}
	lookup_take_status(node, status, lease);
	if (node != entry->node)
		metacopy_succeed(node);
	if (status->stx_nlink > 1 && !node->lower.shared) {
		node->lower.shared = true;
		if (identity_add(file_id_of(status), node) < 0)
			return -ENOMEM;
	}
	entry->node = node;
	return 0;
}

static int found_directory(struct entry *entry, struct host_pin parent, const struct statx *status,
			   const struct lease *lease)
{
	struct node *node = entry->anchor ? entry->anchor : entry->node;

	if (!node || !node->directory)
		node = node_create_host(entry, S_IFDIR, NULL);
	if (!node)
		return -ENOMEM;
	update_directory(node, parent, status, lease);
	entry->node = node;
	return 0;
}

int lookup_on_host(struct entry *entry, bool visible, const struct lease *lease)
{
	struct node *before = entry->anchor ? entry->anchor : entry->node;
	/* A directory's times change without a word to its parent's watch. */
	const struct lease own_lease = freshness_lease(before);
	struct host_pin parent;
	struct statx status;
	int err = visible ? stat_origin(entry, &parent, &status) : -ENOENT;

	if (err < 0 && err != -ENOENT)
		return err;
	if (err == 0 && S_ISDIR(status.stx_mode))
		return found_directory(entry, parent, &status, &own_lease);
	if (before && before->directory) {
		attributes_lose_directory(before);
		if (before->directory->holds_changes || entry->fixed) {
			entry->node = before;
			return 0;
		}
	}
	if (err == 0 && database_hides(entry->parent, entry->name))
		err = -ENOENT;
	if (err == 0)
		err = found_file(entry, parent, &status, lease);
	if (err != -ENOENT)
		return err;
	entry->node = NULL;
	return 0;
}

struct lease lookup_lease_names(struct node *node)
{
	const bool is_new = freshness_watch(node);
	const struct lease lease = freshness_lease(node);
	struct host_pin host;
	struct statx status;

	/* The attributes tell of a recent edit, and a new watch is to cover them too. */
	if (node && lease.expires && !node->from_view &&
	    (is_new || !cache_is_current(vfs.generations, node->lower.expires)) &&
	    origin_directory(node, &host) == 0 && stat_descriptor(host.fd, &status) == 0 &&
	    is_same_host_file(node, &status))
		lookup_take_status(node, &status, &lease);
	return lease;
}

/* The directory whose watch can cover the entry. Those around the view are none of our business. */
static struct node *covering_directory(const struct entry *entry)
{
	return entry->part ? NULL : entry->parent;
}

int lookup_refresh(struct entry *entry)
{
	const struct directory_ops *ops = entry->parent->directory->ops;

	if (entry->changed || (entry->fixed && entry->node && entry->node->from_view))
		return 0;
	if (ops && !entry->fixed)
		return ops->refresh(entry);

	unsigned incarnation = entry->parent->directory->incarnation;

	if (cache_is_current(vfs.generations, entry->expires) && entry->incarnation == incarnation)
		return 0;
	cache_forget_name(entry);

	const struct lease lease = entry_shows_host(entry)
					   ? lookup_lease_names(covering_directory(entry))
					   : (struct lease){.expires = CACHE_FOREVER};
	int err = lookup_on_host(entry, entry_shows_host(entry), &lease);

	if (err < 0)
		return err;
	entry->expires = attributes_name_expiry(entry, &lease);
	entry->incarnation = incarnation;
	return 0;
}

void lookup_revalidate(struct node *node)
{
	struct entry *origin = node->origin;
	struct host_pin parent;
	struct statx status;

	if (!origin || cache_is_current(vfs.generations, node->lower.expires) ||
	    !state_has_hosts_content(node_state(node)))
		return;

	const struct lease lease =
		freshness_lease(node->directory ? node : covering_directory(origin));
	int err = entry_shows_host(origin) ? stat_origin(origin, &parent, &status) : -ENOENT;

	if (!node->directory) {
		if (err == 0 && is_same_host_file(node, &status))
			lookup_take_status(node, &status, &lease);
	} else if (err == 0 && S_ISDIR(status.stx_mode)) {
		update_directory(node, parent, &status, &lease);
	} else if (err == 0 || err == -ENOENT) {
		attributes_lose_directory(node);
	}
}

static void withhold_if_denied(const struct entry *entry, struct node *node)
{
	if (node->type != S_IFREG || node->lower.denied_copy || !deny_rules_cover_copy(entry, node))
		return;

	scoped_lock(&node->lock);
	node->lower.denied_copy = true;
	cache_update_node(node);
}

int lookup_name(struct node *parent, const char *name, bool by_guest, struct entry **entry_out,
		struct node **node_out)
{
	struct directory *directory = parent->directory;

	scoped_lock(&directory->lock);

	struct entry *entry = directory_find_or_add(parent, name);

	if (!entry)
		return last_error();
	if (directory->barred && !entry->fixed)
		return -EACCES;

	int err = lookup_refresh(entry);
	struct node *node = entry->node;

	if (err < 0)
		return err;
	if (node && entry->changed)
		lookup_revalidate(node);
	if (by_guest && node && node->home != entry)
		node->home = entry;
	if (node && (node->mount != parent->mount || node->device == 0))
		attributes_inherit(node, parent);
	if (node && entry->changed)
		withhold_if_denied(entry, node);
	cache_note_name(entry);
	*entry_out = entry;
	*node_out = node;
	return 0;
}

static int reach_origin(struct node *node, int flags, struct host_fd *out, struct statx *status)
{
	struct entry *home = node->home;
	scoped_fd file = HOST_FD_NONE;

	/* Of a file with several names, the one last used is the likeliest to be still there. */
	if (!node->directory && !home->changed && node->origin != home &&
	    !node_state(node).is_metacopy)
		node->origin = home;

	struct entry *entry = node->origin;

	if (!entry)
		return -ESTALE;

	int err = origin_open(entry, flags, &file);

	if (err == 0)
		err = stat_descriptor(file, status);
	if (err == -ENOENT || (err == 0 && !is_same_host_file(node, status))) {
		scoped_lock(&entry->parent->directory->lock);
		freshness_expire(entry);
		return -ESTALE;
	}
	if (err != 0)
		return err;
	lookup_take_status(node, status, NULL);
	*out = host_fd_move(&file);
	return 0;
}

int lookup_pin_origin(struct node *node, struct host_pin *pin, struct statx *status)
{
	return reach_origin(node, O_PATH, &pin->fd, status);
}

int lookup_open_origin(struct node *node, int flags, struct host_file *out, struct statx *status)
{
	return reach_origin(node, flags & ~O_PATH, &out->fd, status);
}
