#include "vfs/lower/readahead.h"

#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "vfs/lower/lookup.h"

enum {
	WINDOW = 256,
	MOST_BYTES = 16 << 20,
};

struct listed {
	uint64_t inode;
	size_t name; /* where in `names` */
};

struct readahead {
	pthread_mutex_t lock;		      /* a leaf */
	const struct node *_Atomic directory; /* only compared; a wrong match wastes a window */
	struct wire_writer names;
	struct wire_writer order; /* of struct listed */
	size_t fetched;
	bool is_sorted;
};

int readahead_create(struct vfs *vfs)
{
	vfs->readahead = calloc(1, sizeof(*vfs->readahead));
	return vfs->readahead ? -pthread_mutex_init(&vfs->readahead->lock, NULL) : -ENOMEM;
}

static void forget(struct readahead *ahead)
{
	wire_writer_free(&ahead->names);
	wire_writer_free(&ahead->order);
	ahead->names = ahead->order = (struct wire_writer){0};
	ahead->fetched = 0;
}

void readahead_destroy(struct vfs *vfs)
{
	if (vfs->readahead)
		forget(vfs->readahead);
	free(vfs->readahead);
}

void readahead_note_listed(struct vfs *vfs, const struct node *directory,
			   const struct dir_name *found, bool is_first)
{
	struct readahead *ahead = vfs->readahead;

	scoped_lock(&ahead->lock);
	if (is_first || ahead->fetched * sizeof(struct listed) == ahead->order.size)
		forget(ahead);
	if (is_first)
		ahead->directory = directory;
	if (ahead->directory != directory || ahead->names.size + ahead->order.size > MOST_BYTES ||
	    text_equal(found->name, ".") || text_equal(found->name, ".."))
		return;
	wire_put_raw(&ahead->order, &(struct listed){found->inode, ahead->names.size},
		     sizeof(struct listed));
	wire_put_raw(&ahead->names, found->name, strlen(found->name) + 1);
	ahead->is_sorted = false;
	if (ahead->names.failed || ahead->order.failed)
		forget(ahead);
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

static void take_window(struct readahead *ahead, uint64_t inode, struct wire_writer *out)
{
	scoped_lock(&ahead->lock);

	const size_t left = ahead->order.size / sizeof(struct listed) - ahead->fetched;
	const size_t count = MIN(left, WINDOW);

	if (left == 0)
		return;

	struct listed *next = (struct listed *)ahead->order.data + ahead->fetched;

	if (!ahead->is_sorted && !includes(next, count, inode)) {
		qsort(next, left, sizeof(*next), compare_inodes);
		ahead->is_sorted = true;
	}
	if (!includes(next, count, inode))
		return;
	for (size_t i = 0; i < count; i++)
		wire_put_string(out, (const char *)ahead->names.data + next[i].name);
	ahead->fetched += count;
}

bool readahead_consider(struct vfs *vfs, struct node *directory, uint64_t inode)
{
	scoped_writer names = {0};

	if (vfs->readahead->directory != directory)
		return false;
	take_window(vfs->readahead, inode, &names);
	for (struct wire_reader in = {names.data, names.size, names.failed};
	     in.left > 0 && !in.failed;)
		lookup_ahead(vfs, directory, wire_get_string(&in));
	return true;
}
