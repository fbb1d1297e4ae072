#include "vfs/lower/lost_links.h"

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

	lost_links.seed = vfs.seed;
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
