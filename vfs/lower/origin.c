#include "vfs/lower/origin.h"

/* The host's directory that holds the entry, if that is open. */
static struct host_pin open_parent(const struct entry *entry)
{
	if (entry->part && entry->part->in_home)
		return entry->part->real_parent;
	return (struct host_pin){{entry->parent->directory->host}};
}

/* No look-up has led to a directory that a guest was already in when it was reloaded. */
static bool is_forbidden(struct host_pin pin)
{
	struct statx status;

	return stat_descriptor(pin.fd, &status) < 0 || is_state_directory(&status) ||
	       ((status.stx_attributes & STATX_ATTR_MOUNT_ROOT) && host_is_kernel_interface(pin));
}

static int open_host_directory(struct node *node)
{
	struct entry *origin = node->origin;
	struct host_pin parent = open_parent(origin);
	scoped_pin pin = {HOST_FD_NONE};
	int unset = -1;
	int err = host_pin_directory(parent, origin->name, &pin);

	if (err < 0)
		return err == -ENOTDIR ? -ENOENT : err;
	if (!origin->fixed && !mount_is_kernel(node->mount) && is_forbidden(pin))
		return -ENOENT;
	if (atomic_compare_exchange_strong(&node->directory->host, &unset, pin.fd.raw)) {
		host_fd_move(&pin.fd);
		vfs.open_directories++;
	}
	return 0;
}

int origin_directory(struct node *node, struct host_pin *out)
{
	if (node->directory->gone)
		return -ENOENT;
	while (node->directory->host < 0) {
		struct node *highest = node;

		while (highest->origin && !host_fd_valid(open_parent(highest->origin).fd))
			highest = highest->origin->parent;

		int err = highest->origin ? open_host_directory(highest) : -ENOENT;

		if (err < 0)
			return err;
	}
	out->fd.raw = node->directory->host;
	return 0;
}

int origin_parent(const struct entry *entry, struct host_pin *out)
{
	if (!entry->part || !entry->part->in_home)
		return origin_directory(entry->parent, out);
	*out = entry->part->real_parent;
	return 0;
}

int origin_open(const struct entry *entry, int flags, struct host_fd *out)
{
	struct host_pin parent;

	if (entry_is_view_file(entry))
		return flags == O_PATH ? host_fd_duplicate(entry->part->content, out) : -ENOSYS;

	int err = origin_parent(entry, &parent);

	return err < 0 ? err : host_reach(parent, entry->name, flags, out);
}
