/*
 * The supervisor's locks, and the one order in which a thread may take them. A sanitized build
 * aborts at the first breach of that order, whether or not it would have deadlocked.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>

#include "base/scoped.h"

/*
 * A thread that holds a lock may wait only for those further down. It may hold two of one rank only
 * if they are directories', taken in the order of their addresses.
 */
enum lock_rank {
	LOCK_TASK_SERVING = 1,
	LOCK_SOCKETS,

	LOCK_VFS_SESSIONS,
	LOCK_STAND_IN,
	LOCK_FILE_LOCKS,
	LOCK_HOST_TAGS,
	LOCK_GIT_SNAPSHOT,
	LOCK_VFS_CHANGES,
	LOCK_INOTIFY,
	LOCK_HOST_EVENTS,
	LOCK_DIRECTORY,
	LOCK_REPLAY,
	LOCK_FRESHNESS,
	LOCK_NODE,
	LOCK_VERDICT_CHANNEL,
	LOCK_ALIASES,
	LOCK_CONTEXT,
	LOCK_TERMINALS,
	LOCK_STAND_IN_POOL,
	LOCK_FILE_POOL,
	LOCK_QUOTA,
	LOCK_UNWINDER,
	LOCK_IDENTITIES,
	LOCK_PREFETCH,
	LOCK_LOOKUP_CACHE,
	LOCK_CHANNELS,
	LOCK_HOLDS,

	LOCK_EMULATOR,
	LOCK_CREDENTIALS,
	LOCK_SEGMENTS,
	LOCK_DIGESTS,
	LOCK_MEMFDS,
	LOCK_ALARMS,
	LOCK_METER,
	LOCK_BIRTHS,
	LOCK_ZOMBIES,
	LOCK_AFFINITY,
	LOCK_CALL_SITES,
	LOCK_TASK_TABLE,
	LOCK_TASK_HOLD,
	LOCK_EVIDENCE,
	LOCK_GRANTED,
	LOCK_STALE_FILES,
};

struct lock {
	pthread_mutex_t mutex;
	enum lock_rank rank;
};

/* For an initializer, or a compound literal. */
#define LOCK_INIT(its_rank)                         \
	{                                           \
		PTHREAD_MUTEX_INITIALIZER, its_rank \
	}

/* These keep the account for the calling thread. */
void lock_order_check(const void *lock, enum lock_rank rank);
void lock_order_add(const void *lock, enum lock_rank rank);
void lock_order_remove(const void *lock);

#ifdef CORDON_SANITIZED
#define IF_LOCKS_ARE_CHECKED(call) call
#else
#define IF_LOCKS_ARE_CHECKED(call) ((void)0)
#endif

static inline struct lock *lock_take(struct lock *lock)
{
	IF_LOCKS_ARE_CHECKED(lock_order_check(lock, lock->rank));
	pthread_mutex_lock(&lock->mutex);
	IF_LOCKS_ARE_CHECKED(lock_order_add(lock, lock->rank));
	return lock;
}

/* It never waits, so it may be used out of order. */
static inline bool lock_try(struct lock *lock)
{
	if (pthread_mutex_trylock(&lock->mutex) != 0)
		return false;
	IF_LOCKS_ARE_CHECKED(lock_order_add(lock, lock->rank));
	return true;
}

static inline void lock_release(struct lock *lock)
{
	IF_LOCKS_ARE_CHECKED(lock_order_remove(lock));
	pthread_mutex_unlock(&lock->mutex);
}

static inline void scoped_lock_release(struct lock **lock)
{
	lock_release(*lock);
}

/* Holds the lock to the end of the enclosing block. */
#define scoped_lock(which)                                                                         \
	__attribute__((cleanup(scoped_lock_release), unused)) struct lock *JOIN(held_, __LINE__) = \
		lock_take(which)

/* Many threads may hold this at once, or one alone. One that waits to be alone holds up new ones.
 */
struct shared_lock {
	pthread_rwlock_t rwlock;
	enum lock_rank rank;
};

#define SHARED_LOCK_INIT(its_rank)                                          \
	{                                                                   \
		PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP, its_rank \
	}

static inline void shared_lock_take(struct shared_lock *lock)
{
	IF_LOCKS_ARE_CHECKED(lock_order_check(lock, lock->rank));
	pthread_rwlock_rdlock(&lock->rwlock);
	IF_LOCKS_ARE_CHECKED(lock_order_add(lock, lock->rank));
}

/* Returns false if the monotonic `deadline`, which may be NULL, passes first. */
static inline bool shared_lock_take_alone(struct shared_lock *lock, const struct timespec *deadline)
{
	IF_LOCKS_ARE_CHECKED(lock_order_check(lock, lock->rank));
	if (deadline ? pthread_rwlock_clockwrlock(&lock->rwlock, CLOCK_MONOTONIC, deadline)
		     : pthread_rwlock_wrlock(&lock->rwlock))
		return false;
	IF_LOCKS_ARE_CHECKED(lock_order_add(lock, lock->rank));
	return true;
}

static inline void shared_lock_release(struct shared_lock *lock)
{
	IF_LOCKS_ARE_CHECKED(lock_order_remove(lock));
	pthread_rwlock_unlock(&lock->rwlock);
}
