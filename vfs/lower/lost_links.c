#include "vfs/lower/lost_links.h"

#include "vfs/lower/attributes.h"
#include "vfs/lower/origin.h"
#include "vfs/tree/descriptor.h"

static struct id_map lost_links; /* never changes once the journal has been read */

/* A baseline has no device. Its ctime does as well, and stops matching if the host adds a link. */
static struct file_id baseline_key(uint64_t inode, struct timespec ctime)
{
	return (struct file_id){(uint64_t)ctime.tv_sec * 1000000000 + (uint64_t)ctime.tv_nsec,
				inode};
}

int lost_links_count(const struct entry *entry)
{
	const struct baseline *baseline = entry->baseline;

	if (!entry->changed || !baseline || S_ISDIR(baseline->mode))
		return 0;

	struct file_id key = baseline_key(baseline->inode, baseline->ctime);

	return id_map_put(&lost_links, key, (void *)((uintptr_t)id_map_get(&lost_links, key) + 1));
}

int32_t lost_links_of(const struct statx *status)
{
	uintptr_t count = (uintptr_t)id_map_get(
		&lost_links, baseline_key(status->stx_ino, time_of(status->stx_ctime)));

	/* The name that led here is not among them, whatever a journal says. */
	return count < status->stx_nlink ? (int32_t)count : 0;
}

void lost_links_forget(void)
{
	id_map_free(&lost_links);
}

/* The journal has no device, so the copy is known under device 0. */
int lost_links_note_copy(struct node *node)
{
	if (node->directory || !node->origin || node->state.source != SOURCE_SCRATCH ||
	    node->state.attr.links <= node->names)
		return 0;
	node->lower.shared = true;
	return identity_add(number_key(node->inode), node);
}

/* Inode numbers are used again. Without a time of birth, only an untouched file is sure. */
static bool is_copy_of(struct node *node, const struct entry *entry, const struct statx *status)
{
	const struct entry *origin = node->origin;
	struct host_pin parent;
	struct statx above;

	if (!origin || entry_mount(origin) != entry_mount(entry) ||
	    !same_time(node->birth, birth_of(status)))
		return false;
	if (!node->birth.tv_sec &&
	    !id_map_get(&lost_links, baseline_key(status->stx_ino, time_of(status->stx_ctime))))
		return false;
	return origin_parent(origin, &parent) == 0 && stat_descriptor(parent.fd, &above) == 0 &&
	       file_id_of(&above).device == file_id_of(status).device;
}

struct node *lost_links_find(const struct entry *entry, const struct statx *status)
{
	struct node *node = identity_node(number_key(status->stx_ino));

	if (!node || node_state(node).attr.links == 0 || !is_copy_of(node, entry, status))
		return identity_node(file_id_of(status));
	node->device = file_id_of(status).device;
	node->mount = entry_mount(entry);
	return node;
}
