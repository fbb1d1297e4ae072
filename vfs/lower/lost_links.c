#include "vfs/lower/lost_links.h"

/* A baseline has no device. Its ctime does as well, and stops matching if the host adds a link. */
static struct file_id key_of(uint64_t inode, struct timespec ctime)
{
	return (struct file_id){(uint64_t)ctime.tv_sec * 1000000000 + (uint64_t)ctime.tv_nsec,
				inode};
}

static int count_in(struct vfs *vfs, struct directory *directory)
{
	for_each_entry(entry, directory) {
		const struct baseline *baseline = entry->baseline;

		if (!entry->changed || !baseline || S_ISDIR(baseline->mode))
			continue;

		struct file_id key = key_of(baseline->inode, baseline->ctime);
		uintptr_t count = (uintptr_t)id_map_get(&vfs->lost_links, key);
		int err = id_map_put(&vfs->lost_links, key, (void *)(count + 1));

		if (err < 0)
			return err;
	}
	return 0;
}

int lost_links_count(struct vfs *vfs)
{
	int err = 0;

	vfs->lost_links.seed = vfs->seed;
	for_each_node(node, vfs) {
		if (err == 0 && node->directory)
			err = count_in(vfs, node->directory);
	}
	return err;
}

int32_t lost_links_of(const struct vfs *vfs, const struct statx *status)
{
	uintptr_t count = (uintptr_t)id_map_get(
		&vfs->lost_links, key_of(status->stx_ino, time_of(status->stx_ctime)));

	/* The name that led here is not among them, whatever a journal says. */
	return count < status->stx_nlink ? (int32_t)count : 0;
}
