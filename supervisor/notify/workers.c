#include "supervisor/notify/workers.h"

enum {
	/* The kernel wakes every idle worker for each request, so more are not always faster. */
	USUAL_WORKERS = 2,
	WORKER_LIMIT = 64,
	/* A further one leaves after this many requests in a row that it had to itself. */
	LONELY_REQUESTS = 1000,
};

static struct {
	call_server *serve;
	unsigned cores;
	atomic_uint count;
	atomic_uint wanted; /* not counting those that are busy with slow calls */
	atomic_uint busy;
} pool = {.wanted = USUAL_WORKERS};

/* A worker clears this to leave after the call that it is serving. */
static _Thread_local bool is_worker;

static void *work(void *unused);

static int add_worker(void)
{
	const int err = pool.count++ < WORKER_LIMIT ? thread_start(work) : -EAGAIN;

	if (err < 0)
		pool.count--;
	return err;
}

/* There is one more whenever all are busy, up to one for each core. */
static void adjust_pool(unsigned busy)
{
	static _Thread_local unsigned lonely;
	unsigned wanted = pool.wanted;

	lonely = busy == 1 ? lonely + 1 : 0;
	if (busy >= wanted && wanted < pool.cores) {
		if (atomic_compare_exchange_strong(&pool.wanted, &wanted, wanted + 1) &&
		    add_worker() < 0)
			pool.wanted--;
	} else if (lonely >= LONELY_REQUESTS && wanted > USUAL_WORKERS &&
		   atomic_compare_exchange_strong(&pool.wanted, &wanted, wanted - 1)) {
		is_worker = false;
	}
}

static void *work(void *unused)
{
	for (is_worker = true; is_worker;) {
		struct seccomp_notif request = {0};
		const int err = notify_receive(&request);

		if (err == 0) {
			adjust_pool(++pool.busy);
			notify_serve(&request, pool.serve);
			pool.busy--;
		} else if (sandbox_is_ending()) {
			break;
		} else if (err != -ENOENT && err != -EINTR) {
			abort();
		}
	}
	pool.count--;
	return unused;
}

int workers_start(call_server *serve, unsigned cores)
{
	int err = 0;

	pool.serve = serve;
	pool.cores = cores;
	for (int i = 0; i < USUAL_WORKERS && err == 0; i++)
		err = add_worker();
	return err;
}

void workers_replace_self(void)
{
	if (is_worker && add_worker() == 0)
		is_worker = false;
}
