#include "vfs/overlay/stand_ins.h"

#include "vfs/tree/tags.h"

/*
 * The stand-ins are tried in turn. When a whole round finds under a quarter of them free, half as
 * many again may be made, which keeps the cost of an open constant however many are held.
 */
static struct {
	struct lock lock;
	VECTOR(struct stand_in *) all;
	size_t next;
	size_t found_this_round;
	size_t may_add;
} pool = {.lock = LOCK_INIT(LOCK_STAND_IN_POOL)};

void stand_ins_remove_all(void)
{
	vector_for_each(stand_in, &pool.all)
		scratch_remove(vfs.scratch, (*stand_in)->name);
}

static int create(struct stand_in *stand_in)
{
	struct statx status;

	stand_in->lock = (struct lock)LOCK_INIT(LOCK_STAND_IN);
	stand_in->name = (struct scratch_name){SCRATCH_STAND_IN, ++vfs.last_id};

	int err = scratch_create_unopened(vfs.scratch, stand_in->name);

	if (err == 0)
		err = scratch_stat(vfs.scratch, stand_in->name, &status);
	if (err != 0)
		return err;
	stand_in->id = file_id_of(&status);
	return identity_add_stand_in(stand_in);
}

static int add_stand_in(struct stand_in **out)
{
	struct stand_in *stand_in = vfs_allocate(sizeof(*stand_in));
	const bool is_listed = stand_in && vector_push(&pool.all, stand_in);
	const int err = is_listed ? create(stand_in) : -ENOMEM;

	if (err == 0) {
		*out = stand_in;
		return 0;
	}
	pool.all.count -= is_listed;
	vfs_free(stand_in);
	return err;
}

static int next_candidate(struct stand_in **out)
{
	size_t count = pool.all.count;

	if (pool.next == count && pool.may_add == 0) {
		if (pool.found_this_round * 4 <= count)
			pool.may_add = count / 2 + 1;
		pool.next = 0;
		pool.found_this_round = 0;
	}
	if (pool.may_add > 0 && count < STAND_IN_LIMIT) {
		pool.may_add--;
		return add_stand_in(out);
	}
	pool.may_add = 0;
	*out = pool.all.items[pool.next++];
	return 0;
}

static int claim(int flags, struct stand_in **stand_in, struct scratch_file *out)
{
	scoped_lock(&pool.lock);
	for (size_t tries = 2 * pool.all.count + 1; tries > 0; tries--) {
		scoped_scratch_file file = {HOST_FD_NONE};
		int err = next_candidate(stand_in);

		if (err == 0)
			err = scratch_open(vfs.scratch, (*stand_in)->name, flags & O_NONBLOCK,
					   &file);
		if (err != 0)
			return err;
		if (tag_is_held(file, 0))
			continue;
		pool.found_this_round++;
		err = tag_add(file, O_RDONLY);
		if (err == 0)
			out->fd = host_fd_move(&file.fd);
		return err;
	}
	return -ENFILE;
}

void stand_in_seek(struct stand_in *stand_in, uint32_t position, unsigned progress)
{
	vfs_free(stand_in->listing);
	stand_in->listing = NULL;
	stand_in->position = position;
	stand_in->progress = progress;
	identity_update_stand_in(stand_in);
}

int stand_in_open(struct node *node, int flags, bool takes_listing, struct host_fd *out)
{
	struct scratch_file file = {HOST_FD_NONE};
	struct stand_in *stand_in = NULL;
	int err = claim(flags, &stand_in, &file);

	if (err != 0)
		return err;

	scoped_lock(&stand_in->lock);
	node_unpin(atomic_exchange(&stand_in->node, node_pin(node)));
	stand_in->path_only = flags & O_PATH;
	stand_in_seek(stand_in, 0, takes_listing ? DESCRIPTOR_TAKES_LISTING : 0);
	*out = file.fd;
	return 0;
}
