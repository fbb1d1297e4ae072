#include "loader/walk.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "loader/calls.h"
#include "loader/stub.h"

/* Fewer than Linux allows. The supervisor has the rest. */
enum {
	MOST_NESTED_LINKS = 4,
	MOST_LINKS = 16,
};

struct text {
	const char *next;
	const char *end;
};

struct walk {
	cache_ref place;
	struct text text;
	struct text pending[MOST_NESTED_LINKS];
	int depth;
	int links;
};

bool walk_is_current(const struct lookup_cache *cache, uint64_t expires)
{
	return cache_is_current(cache->generations, expires) &&
	       (expires % GENERATION_KINDS == GENERATION_WATCHED || expires > stub_plan.generation);
}

cache_ref walk_cwd(const struct lookup_cache *cache)
{
	pid_t tid = (pid_t)kernel_call(SYS_gettid, 0, 0, 0, 0, 0, 0);
	const struct cache_key *key = cache_find(cache, SCOPE_TASKS, &tid, sizeof(tid));
	uint64_t value = key ? key->value : 0;

	return cache_stamp_in(value) == cache->moves ? cache_ref_in(value) : CACHE_UNKNOWN;
}

uint64_t walk_descriptor(const struct lookup_cache *cache, int fd, struct stat *real)
{
	if (!stat_unseen(fd, real))
		return 0;

	const uint64_t id[] = {real->st_dev, real->st_ino};
	const struct cache_key *key = cache_find(cache, SCOPE_DESCRIPTORS, id, sizeof(id));
	uint64_t value = key ? key->value : 0;

	/* An inode number can pass from a file to a stand-in. */
	return S_ISDIR(real->st_mode) == (cache_stamp_in(value) & DESCRIPTOR_STAND_IN) ? value : 0;
}

const struct cache_key *walk_home(const struct lookup_cache *cache, cache_ref directory)
{
	cache_ref home = ((struct cache_node *)cache_at(cache, directory))->home;
	const struct cache_key *key = cache_at(cache, home);

	return home != CACHE_UNKNOWN && cache_ref_in(key->value) == directory ? key : NULL;
}

/* Returns its end, or NULL if it is too long or runs into memory that is not there. */
static const char *measure(const char *path)
{
	char sample;

	for (const char *at = path; at - path < PATH_MAX; at++) {
		if ((at == path || (uint64_t)at % SMALLEST_PAGE_BYTES == 0) &&
		    !guarded_copy(&sample, at, 1))
			return NULL;
		if (!*at)
			return at;
	}
	return NULL;
}

/* Out of line, so that its frame does not add to the walk's. */
__attribute__((noinline)) static cache_ref start_of(const struct lookup_cache *cache, int dir)
{
	struct stat real;

	if (dir == AT_FDCWD)
		return walk_cwd(cache);

	uint64_t value = walk_descriptor(cache, dir, &real);

	return cache_stamp_in(value) & DESCRIPTOR_STAND_IN ? cache_ref_in(value) : CACHE_UNKNOWN;
}

static void skip_slashes(struct text *text)
{
	while (text->next < text->end && *text->next == '/')
		text->next++;
}

static bool lacks_name(const struct lookup_cache *cache, cache_ref directory, const char *name,
		       size_t size)
{
	const cache_ref ref = ((const struct cache_node *)cache_at(cache, directory))->listing;
	const struct cache_listing *listing = cache_at(cache, ref);
	size_t index;

	if (ref == CACHE_UNKNOWN || size > NAME_MAX || !walk_is_current(cache, listing->expires))
		return false;

	const uint64_t bits = cache_name_bits(listing, name, size, &index);

	return (listing->words[index] & bits) != bits;
}

static cache_ref child_of(const struct lookup_cache *cache, cache_ref directory, const char *name,
			  size_t size)
{
	if (size == 1 && name[0] == '.')
		return directory;
	if (size == 2 && name[0] == '.' && name[1] == '.') {
		const struct cache_key *home = walk_home(cache, directory);

		return directory == cache->root ? directory : home ? home->scope : CACHE_UNKNOWN;
	}

	const struct cache_key *key = cache_find(cache, directory, name, size);
	const uint64_t value = key ? key->value : 0;

	if (walk_is_current(cache, cache_stamp_in(value)))
		return cache_ref_in(value);
	return cache_ref_in(value) <= CACHE_MISSING && lacks_name(cache, directory, name, size)
		       ? CACHE_MISSING
		       : CACHE_UNKNOWN;
}

static cache_ref enter_link(const struct lookup_cache *cache, struct walk *walk,
			    const struct cache_node *link, cache_ref directory)
{
	if (walk->links++ == MOST_LINKS || walk->depth == MOST_NESTED_LINKS)
		return CACHE_UNKNOWN;
	if (walk->text.next < walk->text.end)
		walk->pending[walk->depth++] = walk->text;
	walk->text = (struct text){link->link, link->link + link->link_size % CACHE_TEXT_BYTES};
	return link->link[0] == '/' ? cache->root : directory;
}

/* What is left of the text, even a mere slash, makes this a directory and follows a link. */
static cache_ref step(const struct lookup_cache *cache, struct walk *walk, bool follow)
{
	const struct cache_node *directory = cache_at(cache, walk->place);
	struct text *text = &walk->text;

	if (directory->type != S_IFDIR)
		return CACHE_UNKNOWN;
	skip_slashes(text);

	const char *name = text->next;

	while (text->next < text->end && *text->next != '/')
		text->next++;
	if (text->next == name)
		return walk->place;
	if (!(directory->granted & X_OK))
		return CACHE_UNKNOWN;

	cache_ref child = child_of(cache, walk->place, name, (size_t)(text->next - name));
	const struct cache_node *node = cache_at(cache, child);
	bool is_last = text->next == text->end && walk->depth == 0;

	if (child <= CACHE_MISSING || node->type != S_IFLNK || (is_last && !follow))
		return child;
	return enter_link(cache, walk, node, walk->place);
}

static cache_ref walk_on(const struct lookup_cache *cache, cache_ref start, struct text text,
			 bool follow)
{
	struct walk walk;

	walk.text = text;
	walk.depth = walk.links = 0;
	walk.place = start;
	while (walk.place > CACHE_MISSING && (walk.text.next < walk.text.end || walk.depth > 0)) {
		if (walk.text.next == walk.text.end)
			walk.text = walk.pending[--walk.depth];
		walk.place = step(cache, &walk, follow);
	}
	return walk.place;
}

static cache_ref walk_text(const struct lookup_cache *cache, int dir, struct text text, bool follow)
{
	return walk_on(cache, text.next[0] == '/' ? cache->root : start_of(cache, dir), text,
		       follow);
}

/* Returns its end, or NULL if the path is one for the supervisor. */
static const char *accept_path(const struct lookup_cache *cache, const char *path)
{
	const char *end = path ? measure(path) : NULL;

	return !end || end == path || name_filter_passes(&cache->noted_names, path, end) ? NULL
											 : end;
}

cache_ref walk_path(const struct lookup_cache *cache, int dir, const char *path, bool follow)
{
	const char *end = accept_path(cache, path);

	return end ? walk_text(cache, dir, (struct text){path, end}, follow) : CACHE_UNKNOWN;
}

cache_ref walk_open(const struct lookup_cache *cache, int dir, const char *path, bool follow,
		    struct walk_name *last)
{
	const char *end = accept_path(cache, path);

	last->size = 0;
	if (!end)
		return CACHE_UNKNOWN;
	for (last->text = end; last->text > path && last->text[-1] != '/';)
		last->text--;
	last->size = (size_t)(end - last->text);
	last->directory = walk_text(cache, dir, (struct text){path, last->text}, true);
	return walk_on(cache, last->directory, (struct text){last->text, end}, follow);
}
