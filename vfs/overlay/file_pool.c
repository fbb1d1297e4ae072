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

static struct {
	struct lock lock;
	pthread_cond_t has_work;
	pthread_t thread;
	size_t requests;
	bool running;
	bool wants_spares;
	struct pile spares;
	struct pile spent;
} pool = {.lock = LOCK_INIT(LOCK_FILE_POOL), .has_work = PTHREAD_COND_INITIALIZER};

static void remove_one(struct pile *pile)
{
	uint64_t number = pile->numbers[--pile->count];

	lock_release(&pool.lock);
	scratch_remove(vfs.scratch, scratch_content(number));
	lock_take(&pool.lock);
}

static void make_one(void)
{
	uint64_t number = ++vfs.last_id;

	lock_release(&pool.lock);

	int err = scratch_create_unopened(vfs.scratch, scratch_content(number));

	lock_take(&pool.lock);
	if (err == 0)
		pool.spares.numbers[pool.spares.count++] = number;
	pool.wants_spares = err == 0 && pool.spares.count < PILE_SIZE;
}

static void *work(UNUSED void *unused)
{
	scoped_lock(&pool.lock);
	while (pool.running || pool.spent.count > 0 || pool.spares.count > 0) {
		if (pool.spent.count > 0)
			remove_one(&pool.spent);
		else if (!pool.running)
			remove_one(&pool.spares);
		else if (pool.wants_spares && pool.spares.count < PILE_SIZE)
			make_one();
		else
			pthread_cond_wait(&pool.has_work, &pool.lock.mutex);
	}
	return NULL;
}

static bool is_at_work(void)
{
	if (++pool.requests == REQUESTS_BEFORE_START)
		pool.running = pthread_create(&pool.thread, NULL, work, NULL) == 0;
	return pool.running;
}

void file_pool_stop(void)
{
	lock_take(&pool.lock);

	bool was_running = pool.running;

	pool.running = false;
	pool.requests = REQUESTS_BEFORE_START;
	pthread_cond_signal(&pool.has_work);
	lock_release(&pool.lock);
	if (was_running)
		pthread_join(pool.thread, NULL);
}

/* Returns 0 if there is none. */
static uint64_t take_spare(void)
{
	scoped_lock(&pool.lock);
	if (!is_at_work())
		return 0;
	if (pool.spares.count <= PILE_SIZE - BATCH && !pool.wants_spares) {
		pool.wants_spares = true;
		pthread_cond_signal(&pool.has_work);
	}
	return pool.spares.count > 0 ? pool.spares.numbers[--pool.spares.count] : 0;
}

int file_pool_take(int flags, uint64_t *number, struct scratch_file *out)
{
	scoped_scratch_file file = {HOST_FD_NONE};

	*number = take_spare();
	if (*number == 0) {
		*number = ++vfs.last_id;
		return scratch_create_content(vfs.scratch, *number, flags, out);
	}

	int err = scratch_open(vfs.scratch, scratch_content(*number), flags & ~O_TRUNC, &file);

	if (err == 0)
		err = scratch_touch(file);
	if (err == 0)
		out->fd = host_fd_move(&file.fd);
	else
		file_pool_discard(*number);
	return err;
}

static bool accept_spent(uint64_t number)
{
	scoped_lock(&pool.lock);
	if (!is_at_work() || pool.spent.count == PILE_SIZE)
		return false;
	pool.spent.numbers[pool.spent.count++] = number;
	if (pool.spent.count == BATCH)
		pthread_cond_signal(&pool.has_work);
	return true;
}

void file_pool_discard(uint64_t number)
{
	if (!accept_spent(number))
		scratch_remove(vfs.scratch, scratch_content(number));
}
