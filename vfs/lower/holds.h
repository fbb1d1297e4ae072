/*
 * Holds: the supervisor's shared locks on files of the host. They keep the host's writers out while
 * a guest reads a file, or while it is copied. Each has a description that no guest gets.
 *
 * A file is held in turns, so that no guest can keep a writer waiting. A turn ends after TURN_MS at
 * the latest, and the next begins only when the file has been free for a while.
 */
#pragma once

#include "vfs/tree/tree.h"

enum {
	TURN_MS = 1500
};

/* What a lock covers. The two styles never meet. */
struct lock_span {
	bool is_flock;
	off_t first;
	off_t last;
};

struct hold {
	struct host_file file;
	struct turn *turn;
	struct hold *next;	/* of those that have a lock */
	_Atomic int64_t began;	/* when its turn did, or 0 if it has no lock */
	_Atomic int64_t lapsed; /* the file's mtime when a turn first ended under it, or 0 */
};

#define HOLD_NONE ((struct hold){.file = {HOST_FD_NONE}})
#define scoped_hold __attribute__((cleanup(hold_close))) struct hold

/* Opens a regular file, and takes no lock yet. The hold must stay where it is until it is closed.
 */
int hold_open(struct host_pin pin, struct hold *out);
void hold_close(struct hold *hold);

/*
 * Never waits. Returns -EAGAIN if a writer of the host's is in the way, and -EBUSY if the turn is
 * nearly over. With `to_finish`, what is left of the turn will do.
 */
int hold_lock(struct hold *hold, struct lock_span span, bool to_finish);
void hold_unlock(struct hold *hold, struct lock_span span);

/* Whether the host has a record lock in the way of `type`. If so, `span` becomes that lock's. */
bool hold_finds_lock(const struct hold *hold, short type, struct lock_span *span);

/* In nanoseconds, and never 0. */
int64_t hold_mtime(const struct hold *hold);
/* Whether the host has written to the file since the hold lapsed. */
bool hold_is_broken(const struct hold *hold);

static inline bool spans_meet(struct lock_span left, struct lock_span right)
{
	return left.is_flock == right.is_flock && left.first <= right.last &&
	       right.first <= left.last;
}

static inline struct flock span_as_range(struct lock_span span, short type)
{
	return (struct flock){.l_type = type,
			      .l_start = span.first,
			      .l_len = span.last == INT64_MAX ? 0 : span.last - span.first + 1};
}
