#include "vfs/calls/cached_listings.h"

#include "vfs/calls/directory.h"
#include "vfs/lower/listing.h"
#include "vfs/lower/lookup.h"
#include "vfs/permission.h"
#include "vfs/tree/lookup_cache.h"

enum {
	NAMES_PER_MISS = 64, /* a miss costs about as much as listing so many */
	LEAST_NAME_BITS = 1024,
};

/* Other file systems than those that can be watched may find names that they do not list. */
static uint64_t expiry_of(struct node *directory)
{
	if (!directory->directory->shows_host)
		return directory->from_view ? freshness_lease(NULL).expires : CACHE_FOREVER;

	scoped_lock(&directory->directory->lock);
	const struct lease lease = lookup_lease_names(directory);

	return lease.expires == lease.expires_unwatched || directory->lower.recently_edited
		       ? 0
		       : lease.expires;
}

static struct cache_listing *write_listing(const struct wire_writer *names)
{
	const size_t size = names->size < CACHE_MOST_LISTED_BYTES ? names->size : 0;
	size_t bits = LEAST_NAME_BITS;
	struct dir_name found;

	while (bits < names->size && bits < CACHE_MOST_NAME_BITS)
		bits *= 2;

	struct cache_listing *listing = cache_allocate(sizeof(*listing) + bits / 8 + size);

	if (!listing)
		return NULL;
	listing->size = (uint16_t)size;
	listing->last_bit = (uint16_t)(bits - 1);
	memcpy((char *)cache_dirents_of(listing), names->data, size);
	cache_add_to_listing(listing, ".zfs"); /* which ZFS does not list */
	for (struct wire_reader in = {names->data, names->size, false}; in.left > 0;) {
		listing_load(&in, &found);
		cache_add_to_listing(listing, found.name);
	}
	return listing;
}

/* Returns the directory's listing if that is up to date now. */
static const struct cache_listing *publish(struct node *directory)
{
	struct cache_node *record = directory->cached;
	struct cache_listing *listing = cache_listing_of(record);
	scoped_writer names = {0};

	/* The cache must not give away the names in a directory that guests may not list. */
	if (!record || may_access(directory, R_OK) < 0 || directory_removed(directory))
		return NULL;

	const uint32_t changes = record->changes;

	if (listing && listing->changes == changes &&
	    cache_is_current(vfs.generations, listing->expires))
		return listing;

	const uint64_t expires = expiry_of(directory);

	if (!expires || directory_write_names(directory, &names) < 0 ||
	    !(listing = write_listing(&names)))
		return NULL;
	listing->expires = expires;
	listing->changes = changes;

	scoped_lock(&directory->directory->lock);
	if (record->changes != changes)
		return NULL;
	record->listing = cache_ref_of(listing);
	return listing;
}

bool cached_listing_offer(const struct vfs_caller *caller, struct node *directory)
{
	if (!directory->cached || !caller->program || !caller->program->use.lists ||
	    directory_estimate_names(directory) > CACHE_MOST_LISTED_BYTES / BYTES_PER_NAME ||
	    git_role_in(caller, directory) >= VFS_GIT)
		return false;

	const struct cache_listing *listing = publish(directory);

	return listing && listing->size > 0;
}

int cached_listing_note_miss(const struct place *place, int result)
{
	struct node *parent = result == -ENOENT && place->entry ? place->entry->parent : NULL;

	if (!parent || !parent->cached)
		return result;

	const size_t names = directory_estimate_names(parent);

	if (names < CACHE_MOST_NAME_BITS / 4 &&
	    ++parent->directory->prefetch.misses >= names / NAMES_PER_MISS) {
		parent->directory->prefetch.misses = 0;
		publish(parent);
	}
	return result;
}
