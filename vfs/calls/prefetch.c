#include "vfs/calls/prefetch.h"

#include <sys/param.h>
#include <unistd.h>

#include "vfs/lower/aliases.h"
#include "vfs/lower/freshness.h"
#include "vfs/lower/listing.h"
#include "vfs/overlay/getattr.h"
#include "vfs/permission.h"

enum {
	/* Each question pays for so many, so a few fetch no huge directory. */
	NAMES_PER_QUESTION = 64,
	LEAST_QUESTIONS = 2,
	TELLING_SIBLINGS = 3,
	WINDOW = 256,
	MOST_LISTED_BYTES = 16 << 20,
};

struct listed {
	uint64_t inode;
	size_t name; /* where in `names` */
};

/* The latest listing of a directory that is too large to fetch whole. */
static struct {
	struct lock lock;
	const struct node *_Atomic directory; /* only compared; a wrong match wastes a window */
	struct wire_writer names;
	VECTOR(struct listed) order;
	size_t fetched;
	bool is_sorted;
} ahead = {.lock = LOCK_INIT(LOCK_PREFETCH)};

static void forget(void)
{
	wire_writer_free(&ahead.names);
	ahead.names = (struct wire_writer){0};
	vector_clear(&ahead.order);
	ahead.fetched = 0;
}

void prefetch_note_listed(const struct node *directory, const struct dir_name *found, bool is_first)
{
	scoped_lock(&ahead.lock);
	if (is_first || ahead.fetched == ahead.order.count)
		forget();
	if (is_first)
		ahead.directory = directory;
	if (ahead.directory != directory ||
	    ahead.names.size + ahead.order.count * sizeof(struct listed) > MOST_LISTED_BYTES ||
	    text_equal(found->name, ".") || text_equal(found->name, ".."))
		return;
	vector_push(&ahead.order, (struct listed){found->inode, ahead.names.size});
	wire_put_raw(&ahead.names, found->name, strlen(found->name) + 1);
	ahead.is_sorted = false;
	if (ahead.names.failed || ahead.order.failed)
		forget();
}

static int compare_inodes(const void *left, const void *right)
{
	const uint64_t first = ((const struct listed *)left)->inode;
	const uint64_t second = ((const struct listed *)right)->inode;

	return (first > second) - (first < second);
}

static bool includes(const struct listed *items, size_t count, uint64_t inode)
{
	while (count > 0 && items[count - 1].inode != inode)
		count--;
	return count > 0;
}

static void take_window(uint64_t inode, struct wire_writer *out)
{
	scoped_lock(&ahead.lock);

	const size_t left = ahead.order.count - ahead.fetched;
	const size_t count = MIN(left, WINDOW);

	if (left == 0)
		return;

	struct listed *next = ahead.order.items + ahead.fetched;

	if (!ahead.is_sorted && !includes(next, count, inode)) {
		qsort(next, left, sizeof(*next), compare_inodes);
		ahead.is_sorted = true;
	}
	if (!includes(next, count, inode))
		return;
	for (size_t i = 0; i < count; i++)
		wire_put_string(out, (const char *)ahead.names.data + next[i].name);
	ahead.fetched += count;
}

static int keep_name(void *names, const struct dir_name *found)
{
	wire_put_string(names, found->name);
	return ((struct wire_writer *)names)->size > PREFETCH_MOST_BYTES;
}

static bool is_due(struct node *node, uint64_t expires)
{
	struct directory *directory = node->directory;

	if (!cache_is_current(vfs.generations, directory->prefetch.expires)) {
		directory->prefetch.expires = expires;
		directory->prefetch.questions = 0;
	}

	struct directory *above = node_parent(node)->directory;
	const uint64_t by_size = directory_estimate_names(node) / NAMES_PER_QUESTION;
	/* A program that has gone through several directories will go through their siblings. */
	const bool is_expected =
		above->prefetch.fetched_below >= TELLING_SIBLINGS && by_size <= LEAST_QUESTIONS;
	const unsigned step =
		is_expected && directory->prefetch.questions == 0 ? LEAST_QUESTIONS : 1;

	if (atomic_fetch_add(&directory->prefetch.questions, step) + step !=
	    MAX(by_size, LEAST_QUESTIONS))
		return false;
	above->prefetch.fetched_below += node->mount->kind == MOUNT_TARGET;
	return true;
}

void prefetch_consider(struct node *directory, uint64_t inode)
{
	const uint64_t expires = freshness_lease(directory).expires;
	scoped_writer names = {0};

	if (expires == 0 || directory->lower.recently_edited)
		return; /* no answer would be kept */
	/* The cache must not give away the names in a directory that guests may not list. */
	if (!directory->cached || may_access(directory, R_OK) < 0)
		return;
	if (ahead.directory == directory)
		take_window(inode, &names);
	else if (is_due(directory, expires))
		listing_visit(directory, (struct name_visitor){keep_name, &names});
	for (struct wire_reader in = {names.data, names.size, names.failed};
	     in.left > 0 && !in.failed;) {
		struct node *node = lookup_ahead(directory, wire_get_string(&in));
		const struct cache_node *record = node ? node->cached : NULL;
		struct statx unused;

		if (record && record->is_own_file && !record->expires)
			node_getattr(node, NULL, &unused);
	}
}
