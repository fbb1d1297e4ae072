#include "loader/cached_listings.h"

#include <dirent.h>
#include <linux/limits.h>

#include "arch/loader.h"
#include "loader/stub.h"
#include "loader/walk.h"

bool cached_dirents_begin(cache_ref directory, struct cached_dirents *out)
{
	const struct cache_node *node = cache_at(stub_cache, directory);
	const cache_ref ref = node->listing;
	const struct cache_listing *listing = cache_at(stub_cache, ref);

	out->next = cache_dirents_of(listing);
	out->end = out->next + listing->size % CACHE_MOST_LISTED_BYTES;
	return ref != CACHE_UNKNOWN && listing->size > 0 && listing->changes == node->changes &&
	       walk_is_current(stub_cache, listing->expires);
}

const struct cache_dirent *cached_dirents_next(struct cached_dirents *dirents)
{
	const struct cache_dirent *dirent = (const struct cache_dirent *)dirents->next;

	if (dirents->next >= dirents->end)
		return NULL;
	dirents->next = dirent->name + dirent->size % (NAME_MAX + 2);
	return dirent;
}

size_t cached_listing_write(cache_ref directory, char *to, size_t room)
{
	const size_t head_size = offsetof(struct dirent64, d_name);
	struct cached_dirents dirents;
	const struct cache_dirent *dirent;
	size_t used = 0;

	if (!cached_dirents_begin(directory, &dirents))
		return 0;
	for (uint64_t position = 1; (dirent = cached_dirents_next(&dirents)); position++) {
		const size_t name_size = (size_t)(dirents.next - dirent->name);
		const size_t size = (head_size + name_size + 7) & ~(size_t)7;
		const struct {
			uint64_t inode;
			uint64_t next;
			uint16_t size;
			uint8_t type;
		} head = {dirent->inode, VFS_POSITION_MARK | position, (uint16_t)size,
			  dirent->type};

		if (size > room - used || !guarded_copy(to + used + size - 8, &(uint64_t){0}, 8) ||
		    !guarded_copy(to + used, &head, head_size) ||
		    !guarded_copy(to + used + head_size, dirent->name, name_size))
			return 0;
		used += size;
	}
	return used;
}
