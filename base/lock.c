/* The check of the lock order. Only sanitized builds call it. */
#include "base/lock.h"

#include <stdio.h>

enum {
	MOST_HELD = 32
};

static _Thread_local struct held_lock {
	const void *lock;
	enum lock_rank rank;
} held[MOST_HELD];
static _Thread_local size_t held_count;

static bool may_follow(struct held_lock earlier, struct held_lock later)
{
	if (earlier.rank != later.rank)
		return earlier.rank < later.rank;
	return later.rank == LOCK_DIRECTORY && earlier.lock < later.lock;
}

void lock_order_check(const void *lock, enum lock_rank rank)
{
	if (rank == 0) {
		fputs("cordon: a lock has no rank; give it one with LOCK_INIT\n", stderr);
		abort();
	}
	for (size_t i = 0; i < held_count; i++) {
		if (may_follow(held[i], (struct held_lock){lock, rank}))
			continue;
		fprintf(stderr,
			"cordon: a lock of rank %d is taken under one of rank %d, against the "
			"order in "
			"base/lock.h\n",
			rank, held[i].rank);
		abort();
	}
}

void lock_order_add(const void *lock, enum lock_rank rank)
{
	if (held_count == MOST_HELD)
		abort();
	held[held_count++] = (struct held_lock){lock, rank};
}

void lock_order_remove(const void *lock)
{
	for (size_t i = held_count; i-- > 0;) {
		if (held[i].lock == lock) {
			held[i] = held[--held_count];
			return;
		}
	}
	fputs("cordon: a thread releases a lock that it does not hold\n", stderr);
	abort();
}
