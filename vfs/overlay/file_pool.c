#include "vfs/overlay/file_pool.h"

enum {
	REQUESTS_BEFORE_START = 256,
	PILE_SIZE = 64,
	/* Waking the thread costs about as much as one job, so it gets several. */
	BATCH = PILE_SIZE / 2,
};

struct pile {
	uint64_t numbers[PILE_SIZE];
	size_t count;
};

struct janitor {
	pthread_mutex_t lock;
	pthread_cond_t has_work;
	pthread_t thread;
	size_t requests;
	bool running;
	bool wants_spares;
	struct pile spares;
	struct pile spent;
};

int janitor_create(struct vfs *vfs)
{
	vfs->janitor = malloc(sizeof(*vfs->janitor));
	if (!vfs->janitor)
		return -ENOMEM;
	*vfs->janitor = (struct janitor){.lock = PTHREAD_MUTEX_INITIALIZER,
					 .has_work = PTHREAD_COND_INITIALIZER};
	return 0;
}

static void remove_one(struct vfs *vfs, struct pile *pile)
{
	uint64_t number = pile->numbers[--pile->count];

	pthread_mutex_unlock(&vfs->janitor->lock);
	scratch_remove(vfs->scratch, scratch_content(number));
	pthread_mutex_lock(&vfs->janitor->lock);
}

static void make_one(struct vfs *vfs)
{
	struct janitor *janitor = vfs->janitor;
	uint64_t number = ++vfs->last_id;

	pthread_mutex_unlock(&janitor->lock);

	int err = scratch_create_unopened(vfs->scratch, scratch_content(number));

	pthread_mutex_lock(&janitor->lock);
	if (err == 0)
		janitor->spares.numbers[janitor->spares.count++] = number;
	janitor->wants_spares = err == 0 && janitor->spares.count < PILE_SIZE;
}

static void *work(void *self)
{
	struct vfs *vfs = self;
	struct janitor *janitor = vfs->janitor;

	scoped_lock(&janitor->lock);
	while (janitor->running || janitor->spent.count > 0 || janitor->spares.count > 0) {
		if (janitor->spent.count > 0)
			remove_one(vfs, &janitor->spent);
		else if (!janitor->running)
			remove_one(vfs, &janitor->spares);
		else if (janitor->wants_spares && janitor->spares.count < PILE_SIZE)
			make_one(vfs);
		else
			pthread_cond_wait(&janitor->has_work, &janitor->lock);
	}
	return NULL;
}

static bool is_at_work(struct vfs *vfs)
{
	struct janitor *janitor = vfs->janitor;

	if (++janitor->requests == REQUESTS_BEFORE_START)
		janitor->running = pthread_create(&janitor->thread, NULL, work, vfs) == 0;
	return janitor->running;
}

void janitor_dismiss(struct vfs *vfs)
{
	struct janitor *janitor = vfs->janitor;

	pthread_mutex_lock(&janitor->lock);

	bool was_running = janitor->running;

	janitor->running = false;
	janitor->requests = REQUESTS_BEFORE_START;
	pthread_cond_signal(&janitor->has_work);
	pthread_mutex_unlock(&janitor->lock);
	if (was_running)
		pthread_join(janitor->thread, NULL);
}

void janitor_destroy(struct vfs *vfs)
{
	if (vfs->janitor)
		janitor_dismiss(vfs);
	free(vfs->janitor);
}

/* Returns 0 if there is none. */
static uint64_t take_spare(struct vfs *vfs)
{
	struct janitor *janitor = vfs->janitor;

	scoped_lock(&janitor->lock);
	if (!is_at_work(vfs))
		return 0;
	if (janitor->spares.count <= PILE_SIZE - BATCH && !janitor->wants_spares) {
		janitor->wants_spares = true;
		pthread_cond_signal(&janitor->has_work);
	}
	return janitor->spares.count > 0 ? janitor->spares.numbers[--janitor->spares.count] : 0;
}

int janitor_take(struct vfs *vfs, int flags, uint64_t *number, struct scratch_file *out)
{
	scoped_scratch_file file = {HOST_FD_NONE};

	*number = take_spare(vfs);
	if (*number == 0) {
		*number = ++vfs->last_id;
		return scratch_create_content(vfs->scratch, *number, flags, out);
	}

	int err = scratch_open(vfs->scratch, scratch_content(*number), flags & ~O_TRUNC, &file);

	if (err == 0)
		err = scratch_touch(file);
	if (err == 0)
		out->fd = host_fd_move(&file.fd);
	else
		janitor_discard(vfs, *number);
	return err;
}

static bool accept_spent(struct vfs *vfs, uint64_t number)
{
	struct janitor *janitor = vfs->janitor;

	scoped_lock(&janitor->lock);
	if (!is_at_work(vfs) || janitor->spent.count == PILE_SIZE)
		return false;
	janitor->spent.numbers[janitor->spent.count++] = number;
	if (janitor->spent.count == BATCH)
		pthread_cond_signal(&janitor->has_work);
	return true;
}

void janitor_discard(struct vfs *vfs, uint64_t number)
{
	if (!accept_spent(vfs, number))
		scratch_remove(vfs->scratch, scratch_content(number));
}
