#include "vfs/lower/lookup.h"

#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "vfs/dev/dev.h"
#include "vfs/lower/denied.h"
#include "vfs/lower/lost_links.h"
#include "vfs/lower/withhold.h"
#include "vfs/proc/proc.h"
#include "vfs/tree/descriptor.h"
#include "vfs/tree/lookup_cache.h"

/* The host's directory that holds the entry, if that is open. */
static struct host_pin open_parent(const struct entry *entry)
{
	if (entry->part && entry->part->in_home)
		return entry->part->real_parent;
	return (struct host_pin){{entry->parent->directory->host}};
}

static int open_host_directory(struct vfs *vfs, struct node *node)
{
	struct entry *origin = node->origin;
	struct host_pin parent = open_parent(origin);
	scoped_pin pin = {HOST_FD_NONE};
	int unset = -1;
	int err = host_pin_directory(parent, origin->name, &pin);

	if (err < 0)
		return err == -ENOTDIR ? -ENOENT : err;
	if (atomic_compare_exchange_strong(&node->directory->host, &unset, pin.fd.raw)) {
		host_fd_move(&pin.fd);
		vfs->open_directories++;
	}
	return 0;
}

int lookup_host_directory(struct vfs *vfs, struct node *node, struct host_pin *out)
{
	if (node->directory->gone)
		return -ENOENT;
	while (node->directory->host < 0) {
		struct node *highest = node;

		while (highest->origin && !host_fd_valid(open_parent(highest->origin).fd))
			highest = highest->origin->parent;

		int err = highest->origin ? open_host_directory(vfs, highest) : -ENOENT;

		if (err < 0)
			return err;
	}
	out->fd.raw = node->directory->host;
	return 0;
}

int lookup_host_parent(struct vfs *vfs, const struct entry *entry, struct host_pin *out)
{
	if (!entry->part || !entry->part->in_home)
		return lookup_host_directory(vfs, entry->parent, out);
	*out = entry->part->real_parent;
	return 0;
}

static const struct mount *mount_at(const struct entry *entry)
{
	return entry->part ? entry->part : entry->parent->mount;
}

static bool shows_host(const struct entry *entry)
{
	return entry->part ? entry->part->from_host
			   : entry->parent->directory->kind == DIRECTORY_HOST;
}

static bool is_view_file(const struct entry *entry)
{
	return entry->part && entry->part->is_file;
}

/* A memfd has no name, and lets anybody do anything. */
static void dress_view_file(const struct vfs *vfs, const struct entry *entry,
			    struct attributes *attr)
{
	const bool is_systems = entry->parent->mount->from_host;

	attr->mode = S_IFREG | 0644;
	attr->uid = is_systems ? 0 : vfs->credentials.uid;
	attr->gid = is_systems ? 0 : vfs->credentials.gid;
	attr->links = 1;
}

struct node *lookup_create_host_node(struct vfs *vfs, struct entry *entry, mode_t type,
				     const char *link)
{
	struct node *node = node_create(vfs, type, link);

	if (!node)
		return NULL;
	node->state.source = SOURCE_HOST;
	node->mount = mount_at(entry);
	node->origin = entry;
	node->home = entry;
	if (node->directory && shows_host(entry))
		node->directory->kind = DIRECTORY_HOST;
	return node;
}

/* By --deny-read, or for being a private file of the system's. */
static bool is_barred_file(const struct vfs *vfs, const struct entry *origin, mode_t mode)
{
	const struct mount *mount = mount_at(origin);

	if (S_ISREG(mode) && deny_rules_cover_entry(&vfs->deny_rules, origin))
		return true;
	return !origin->exempt && !(mode & S_IROTH) &&
	       (mount->kind == MOUNT_SYSTEM || mount->kind == MOUNT_PROC ||
		mount->kind == MOUNT_SYS);
}

static void take_attributes(struct node_state *state, const struct statx *status)
{
	struct attributes *attr = &state->attr;
	int64_t links = (int64_t)status->stx_nlink + state->link_delta;
	int64_t least = S_ISDIR(attr->mode) && !state->removed ? 2 : 0;

	if (!state->own_mode) {
		attr->mode = status->stx_mode;
		attr->uid = status->stx_uid;
		attr->gid = status->stx_gid;
	}
	if (!state->own_times || later_time(time_of(status->stx_ctime), attr->ctime)) {
		attr->atime = time_of(status->stx_atime);
		attr->mtime = time_of(status->stx_mtime);
		attr->ctime = time_of(status->stx_ctime);
	}
	/* A directory with one link says that its file system does not count them. */
	if (least > 0 && status->stx_nlink == 1)
		links = least = 1;
	attr->links = state->removed ? 0 : (uint32_t)(links < least ? least : links);
	attr->size = status->stx_size;
	attr->blocks = status->stx_blocks;
	attr->rdev = makedev(status->stx_rdev_major, status->stx_rdev_minor);
}

static struct timespec birth_of(const struct statx *status)
{
	return status->stx_mask & STATX_BTIME ? time_of(status->stx_btime) : (struct timespec){0};
}

static bool shows_edit(const struct attributes *attr, const struct statx *status)
{
	return attr->size != status->stx_size ||
	       !same_time(attr->mtime, time_of(status->stx_mtime)) ||
	       !same_time(attr->ctime, time_of(status->stx_ctime));
}

static uint64_t status_expiry(const struct vfs *vfs, const struct node *node,
			      const struct statx *status, const struct lease *lease)
{
	if (!lease)
		return shows_edit(&node->state.attr, status) ? 0 : node->expires;
	if (node->restless || lease->edits != vfs->host_edits)
		return 0;
	/* A directory's watch does not hear of an edit through a name in another. */
	return !node->directory && status->stx_nlink > 1 ? lease->expires_unwatched
							 : lease->expires;
}

static void take_status(struct vfs *vfs, struct node *node, const struct statx *status,
			const struct lease *lease)
{
	const struct entry *origin = node->origin;

	scoped_lock(&node->lock);
	if (node->state.source != SOURCE_HOST || (status->stx_mode & S_IFMT) != node->type)
		return;
	node->restless = !is_view_file(origin) && freshness_is_restless(vfs, status);
	node->expires = status_expiry(vfs, node, status, lease);
	take_attributes(&node->state, status);
	if (is_view_file(origin))
		dress_view_file(vfs, origin, &node->state.attr);
	node->state.withheld = node->off_limits || is_barred_file(vfs, origin, status->stx_mode) ||
			       withhold_judge(vfs, node, status);
	if (node->directory && node->directory->surveyed)
		withhold_note_status(node, status);
	node->device = file_id_of(status).device;
	node->inode = status->stx_ino;
	node->birth = birth_of(status);
	if (node->directory)
		node->directory->barred =
			node->off_limits ||
			(mount_at(origin)->kind == MOUNT_SYSTEM && !(status->stx_mode & S_IXOTH));
	answers_update_node(vfs, node);
}

void lookup_take_status(struct vfs *vfs, struct node *node, const struct statx *status)
{
	take_status(vfs, node, status, NULL);
}

/* Inode numbers are used again at once, so the birth time counts too. */
static bool is_same_host_file(struct node *node, const struct statx *status)
{
	scoped_lock(&node->lock);
	return node->type == (status->stx_mode & S_IFMT) &&
	       same_file((struct file_id){node->device, node->inode}, file_id_of(status)) &&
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

	if (mount_is_kernel(node->mount) || is_view_file(origin) ||
	    (!(status->stx_attributes & STATX_ATTR_MOUNT_ROOT) && !origin->part))
		return;
	node->off_limits =
		host_pin(parent, origin->name, &pin) < 0 || host_is_kernel_interface(pin);
}

/* Returns -ENOENT if the host has nothing at the entry that guests may know of. */
static int stat_origin(struct vfs *vfs, struct entry *entry, struct host_pin *parent,
		       struct statx *status)
{
	*parent = (struct host_pin){HOST_FD_NONE};
	if (is_view_file(entry))
		return stat_descriptor(entry->part->content, status);

	int err = lookup_host_parent(vfs, entry, parent);

	if (err == 0)
		err = stat_name(parent->fd, entry->name, status);
	if (err == 0 &&
	    same_file(file_id_of(status), (struct file_id){vfs->hidden.device, vfs->hidden.inode}))
		return -ENOENT;
	return err;
}

static void expire_names_in(struct node *node)
{
	scoped_lock(&node->lock);
	node->expires = 0;
	node->directory->incarnation++;
	node->directory->host_names_expire = 0;
	answers_forget_directory(node);
}

/* The node outlives the host's inode, as when a checkout removes a directory and makes it again. */
static void update_directory(struct vfs *vfs, struct node *node, struct host_pin parent,
			     const struct statx *status, const struct lease *lease)
{
	struct directory *directory = node->directory;
	bool replaced = directory->gone || !is_same_host_file(node, status);
	scoped_pin pin = {HOST_FD_NONE};

	if (replaced)
		guard_against_procfs(node, parent, status);
	take_status(vfs, node, status, lease);
	/* Other threads may be using the number, so it is swapped and not closed. */
	directory->gone = replaced && directory->host >= 0 &&
			  (host_pin_directory(parent, node->origin->name, &pin) < 0 ||
			   dup3(pin.fd.raw, directory->host, O_CLOEXEC) < 0);
	if (!replaced)
		return;
	expire_names_in(node);
	/* That has ended its watch, but its own attributes are as good as any unwatched ones. */
	take_status(
		vfs, node, status,
		&(struct lease){lease->expires_unwatched, lease->expires_unwatched, lease->edits});
}

static struct node *known_hard_link(struct vfs *vfs, struct entry *entry,
				    const struct statx *status)
{
	struct node *node = identity_node(vfs, file_id_of(status));

	if (!node || !node->shared || node->mount != mount_at(entry) ||
	    !is_same_host_file(node, status))
		return NULL;

	struct node_state state = node_state(node);

	/* A name that is withheld has a node of its own. */
	if (state.attr.links == 0 || state.withheld ||
	    is_barred_file(vfs, entry, status->stx_mode) ||
	    !withhold_shows(vfs, node->origin, status) || !withhold_shows(vfs, entry, status))
		return NULL;
	return node;
}

static int create_file_node(struct vfs *vfs, struct entry *entry, struct host_pin parent,
			    const struct statx *status, struct node **out)
{
	char link[PATH_MAX];
	int err = S_ISLNK(status->stx_mode) ? read_link_at(parent.fd, entry->name, link) : 0;

	if (err < 0)
		return err == -EINVAL ? -ENOENT : err;
	*out = lookup_create_host_node(vfs, entry, status->stx_mode & S_IFMT,
				       S_ISLNK(status->stx_mode) ? link : NULL);
	if (!*out)
		return -ENOMEM;
	if (status->stx_nlink > 1)
		(*out)->state.link_delta = -lost_links_of(vfs, status);
	guard_against_procfs(*out, parent, status);
	return 0;
}

static int found_file(struct vfs *vfs, struct entry *entry, struct host_pin parent,
		      const struct statx *status, const struct lease *lease)
{
	struct node *node = entry->node;

	if (!node || !is_same_host_file(node, status) || node_state(node).attr.links == 0)
		node = status->stx_nlink > 1 ? known_hard_link(vfs, entry, status) : NULL;
	if (node && !has_same_text(node, parent, entry->name))
		node = NULL;
	if (!node) {
		int err = create_file_node(vfs, entry, parent, status, &node);

		if (err < 0)
			return err;
	}
	take_status(vfs, node, status, lease);
	if (status->stx_nlink > 1 && !node->shared) {
		node->shared = true;
		if (identity_add(vfs, file_id_of(status), node) < 0)
			return -ENOMEM;
	}
	entry->node = node;
	return 0;
}

static int found_directory(struct vfs *vfs, struct entry *entry, struct host_pin parent,
			   const struct statx *status, const struct lease *lease)
{
	struct node *node = entry->anchor ? entry->anchor : entry->node;

	if (!node || !node->directory)
		node = lookup_create_host_node(vfs, entry, S_IFDIR, NULL);
	if (!node)
		return -ENOMEM;
	update_directory(vfs, node, parent, status, lease);
	entry->node = node;
	return 0;
}

static void lose_directory(struct vfs *vfs, struct node *node)
{
	if (!atomic_exchange(&node->directory->gone, true))
		expire_names_in(node);

	/* One that an earlier run recorded may never have been seen in this one. */
	scoped_lock(&node->lock);
	if (node->inode != 0)
		return;
	node->inode = FIRST_SYNTHETIC_INODE + ++vfs->last_id;
	if (node->state.attr.mode == S_IFDIR)
		node->state.attr = (struct attributes){.mode = S_IFDIR | 0755,
						       .uid = vfs->credentials.uid,
						       .gid = vfs->credentials.gid,
						       .links = 1};
}

static int refresh_from_host(struct vfs *vfs, struct entry *entry, bool visible,
			     const struct lease *lease)
{
	struct node *before = entry->anchor ? entry->anchor : entry->node;
	/* A directory's times change without a word to its parent's watch. */
	const struct lease own_lease = freshness_lease(vfs, before);
	struct host_pin parent;
	struct statx status;
	int err = visible ? stat_origin(vfs, entry, &parent, &status) : -ENOENT;

	if (err < 0 && err != -ENOENT)
		return err;
	if (err == 0 && S_ISDIR(status.stx_mode))
		return found_directory(vfs, entry, parent, &status, &own_lease);
	if (before && before->directory) {
		lose_directory(vfs, before);
		if (before->directory->holds_changes || entry->fixed) {
			entry->node = before;
			return 0;
		}
	}
	if (err == 0)
		err = found_file(vfs, entry, parent, &status, lease);
	if (err != -ENOENT)
		return err;
	entry->node = NULL;
	return 0;
}

struct lease lookup_lease_names(struct vfs *vfs, struct node *node)
{
	const bool is_new = freshness_watch(vfs, node);
	const struct lease lease = freshness_lease(vfs, node);
	struct host_pin host;
	struct statx status;

	/* The attributes tell whether it is restless, and a new watch is to cover them too. */
	if (node && lease.expires && !node->from_view &&
	    (is_new || !answer_is_current(vfs->generations, node->expires)) &&
	    lookup_host_directory(vfs, node, &host) == 0 &&
	    stat_descriptor(host.fd, &status) == 0 && is_same_host_file(node, &status))
		take_status(vfs, node, &status, &lease);
	return lease;
}

/* The directory whose watch can cover the entry. Those around the view are none of our business. */
static struct node *covering_directory(const struct entry *entry)
{
	return entry->part ? NULL : entry->parent;
}

static uint64_t name_expiry(const struct entry *entry, const struct lease *lease)
{
	const struct node *node = entry->node;

	/* Every path below would be slow, so a directory is given up less readily. */
	if (node && node->directory)
		return entry->parent->restless && node->restless ? 0 : lease->expires;
	if (entry->parent->restless || (node && node->restless))
		return 0;
	return node && node->shared ? lease->expires_unwatched : lease->expires;
}

int lookup_refresh(struct vfs *vfs, struct entry *entry)
{
	enum directory_kind kind = entry->parent->directory->kind;

	if (entry->changed || (entry->fixed && entry->node && entry->node->from_view))
		return 0;
	if (kind == DIRECTORY_PROC && !entry->fixed)
		return proc_refresh(vfs, entry);
	if (kind == DIRECTORY_TERMINALS && !entry->fixed)
		return refresh_from_host(vfs, entry, dev_has_terminal(vfs, entry->name), NULL);

	unsigned incarnation = entry->parent->directory->incarnation;

	if (answer_is_current(vfs->generations, entry->expires) &&
	    entry->incarnation == incarnation)
		return 0;
	answers_forget_name(entry);

	const struct lease lease = shows_host(entry)
					   ? lookup_lease_names(vfs, covering_directory(entry))
					   : (struct lease){.expires = ANSWER_FOREVER};
	int err = refresh_from_host(vfs, entry, shows_host(entry), &lease);

	if (err < 0)
		return err;
	entry->expires = name_expiry(entry, &lease);
	entry->incarnation = incarnation;
	return 0;
}

void lookup_revalidate(struct vfs *vfs, struct node *node)
{
	struct entry *origin = node->origin;
	struct host_pin parent;
	struct statx status;

	if (!origin || answer_is_current(vfs->generations, node->expires) ||
	    node_state(node).source != SOURCE_HOST)
		return;

	const struct lease lease =
		freshness_lease(vfs, node->directory ? node : covering_directory(origin));
	int err = shows_host(origin) ? stat_origin(vfs, origin, &parent, &status) : -ENOENT;

	if (!node->directory) {
		if (err == 0 && is_same_host_file(node, &status))
			take_status(vfs, node, &status, &lease);
	} else if (err == 0 && S_ISDIR(status.stx_mode)) {
		update_directory(vfs, node, parent, &status, &lease);
	} else if (err == 0 || err == -ENOENT) {
		lose_directory(vfs, node);
	}
}

/* What a journal does not hold, a node takes from the directory in which it is found. */
static void settle_in(struct vfs *vfs, struct node *node, struct node *parent)
{
	if (node->mount == parent->mount && node->device != 0)
		return;

	uint64_t device = parent->device;

	scoped_lock(&node->lock);
	if (node->device == 0)
		node->device = device;
	if (node->state.source == SOURCE_SCRATCH)
		node->mount = parent->mount;
	answers_update_node(vfs, node);
}

static void withhold_if_denied(struct vfs *vfs, const struct entry *entry, struct node *node)
{
	if (node->type != S_IFREG || node->denied_copy ||
	    !deny_rules_cover_copy(&vfs->deny_rules, entry, node))
		return;

	scoped_lock(&node->lock);
	node->denied_copy = true;
	answers_update_node(vfs, node);
}

static int look_up(struct vfs *vfs, struct node *parent, const char *name, bool by_guest,
		   struct entry **entry_out, struct node **node_out)
{
	struct directory *directory = parent->directory;

	scoped_lock(&directory->lock);

	struct entry *entry = directory_find_or_add(vfs, parent, name);

	if (!entry)
		return -ENOMEM;
	if (directory->barred && !entry->fixed)
		return -EACCES;

	int err = lookup_refresh(vfs, entry);
	struct node *node = entry->node;

	if (err < 0)
		return err;
	if (node && node->directory && entry->changed)
		lookup_revalidate(vfs, node);
	if (by_guest && node && node->home != entry)
		node->home = entry;
	if (node)
		settle_in(vfs, node, parent);
	if (node && entry->changed)
		withhold_if_denied(vfs, entry, node);
	answers_note_name(vfs, entry);
	*entry_out = entry;
	*node_out = node;
	return 0;
}

int lookup_child(struct vfs *vfs, struct node *parent, const char *name, struct entry **entry,
		 struct node **node)
{
	/* The system's directories are large, and are surveyed only when they are listed. */
	if (parent->mount->kind != MOUNT_SYSTEM)
		withhold_survey(vfs, parent, false);

	const int err = look_up(vfs, parent, name, true, entry, node);

	if (err == 0 && *node && (*node)->link && withhold_matches_name(vfs, name))
		withhold_survey(vfs, parent, true);
	return err;
}

void lookup_ahead(struct vfs *vfs, struct node *parent, const char *name)
{
	struct entry *entry;
	struct node *node;

	if (!withhold_matches_name(vfs, name))
		look_up(vfs, parent, name, false, &entry, &node);
}

static void expire_status(struct vfs *vfs, struct node *node)
{
	scoped_lock(&node->lock);
	node->expires = 0;
	answers_update_node(vfs, node);
}

void lookup_expire_directory(struct vfs *vfs, struct node *node)
{
	vfs->host_edits++;
	expire_names_in(node);
}

void lookup_expire(struct vfs *vfs, struct entry *entry)
{
	vfs->host_edits++;
	entry->expires = 0;
	answers_forget_name(entry);
	expire_status(vfs, entry->parent);
	entry->parent->directory->host_names_expire = 0;
	if (entry->node)
		expire_status(vfs, entry->node);
}

int lookup_pin_entry(struct vfs *vfs, const struct entry *entry, struct host_pin *out)
{
	struct host_pin parent;

	if (is_view_file(entry))
		return host_fd_duplicate(entry->part->content, &out->fd);

	int err = lookup_host_parent(vfs, entry, &parent);

	return err < 0 ? err : host_pin(parent, entry->name, out);
}

static int pin_at(struct vfs *vfs, struct node *node, struct entry *entry, struct host_pin *out,
		  struct statx *status)
{
	scoped_pin pin = {HOST_FD_NONE};
	int err = lookup_pin_entry(vfs, entry, &pin);

	if (err == 0)
		err = stat_descriptor(pin.fd, status);
	if (err == -ENOENT || (err == 0 && !is_same_host_file(node, status))) {
		scoped_lock(&entry->parent->directory->lock);
		lookup_expire(vfs, entry);
		return -ESTALE;
	}
	if (err == 0)
		out->fd = host_fd_move(&pin.fd);
	return err;
}

int lookup_pin_origin(struct vfs *vfs, struct node *node, struct host_pin *pin,
		      struct statx *status)
{
	struct entry *home = node->home;

	/* Of a file with several names, the one last used is the likeliest to be still there. */
	if (!node->directory && !home->changed && node->origin != home)
		node->origin = home;

	int err = pin_at(vfs, node, node->origin, pin, status);

	if (err == 0)
		lookup_take_status(vfs, node, status);
	return err;
}

void lookup_keep_visible(struct node *directory)
{
	while (!directory->directory->holds_changes) {
		directory->directory->holds_changes = true;
		directory = node_parent(directory);
	}
}
