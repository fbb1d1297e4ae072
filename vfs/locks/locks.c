#include "vfs/locks/locks.h"

#include "vfs/locks/owner.h"
#include "vfs/overlay/getattr.h"

enum {
	FIRST_RETRY_MS = 2,
	LAST_RETRY_MS = 32,
	FIRST_PURGE_AT = 256,
	LONGEST_DEADLOCK = 10, /* as in Linux; see fcntl(2) */
};

struct file_lock {
	struct file_lock *next;
	struct file_id file;
	struct lock_owner owner;
	bool is_flock; /* these never meet the other two styles */
	short type;
	off_t first;
	off_t last;
};

struct waiter {
	struct waiter *next;
	struct file_lock wanted;
	atomic_bool given_up;
};

static struct {
	struct lock lock;
	struct file_lock *all;
	struct waiter *waiters; /* for POSIX locks */
	atomic_size_t count;
	size_t purge_at;
	atomic_uint releases;
	bool awaited;
} locks = {.lock = LOCK_INIT(LOCK_FILE_LOCKS), .purge_at = FIRST_PURGE_AT};

static void drop(struct file_lock **link)
{
	struct file_lock *lock = *link;

	*link = lock->next;
	locks.count--;
	free(lock);
}

static void drop_waiters(bool all)
{
	for (struct waiter **link = &locks.waiters; *link;) {
		struct waiter *waiter = *link;

		if (all || waiter->given_up) {
			*link = waiter->next;
			free(waiter);
		} else {
			link = &waiter->next;
		}
	}
}

static void announce_release(void)
{
	locks.releases++;
	if (locks.awaited)
		vfs.guests.wake();
	locks.awaited = false;
}

static void drop_where(bool (*matches)(const struct file_lock *, const struct file_lock *),
		       const struct file_lock *pattern)
{
	size_t before = locks.count;

	for (struct file_lock **link = &locks.all; *link;) {
		if (matches(*link, pattern))
			drop(link);
		else
			link = &(*link)->next;
	}
	if (locks.count != before)
		announce_release();
}

static bool same_holding(const struct file_lock *lock, const struct file_lock *other)
{
	return same_file(lock->file, other->file) && lock->is_flock == other->is_flock &&
	       lock_owner_same(&lock->owner, &other->owner);
}

static bool abandoned(const struct file_lock *lock, UNUSED const struct file_lock *other)
{
	return !lock_owner_alive(&lock->owner, lock->file);
}

static bool of_process(const struct file_lock *lock, const struct file_lock *pattern)
{
	return lock->owner.kind != OWNER_DESCRIPTION && lock->owner.pid == pattern->owner.pid;
}

void vfs_process_ended(pid_t pid)
{
	if (locks.count == 0)
		return;

	scoped_lock(&locks.lock);
	drop_where(of_process, &(struct file_lock){.owner.pid = pid});
	announce_release(); /* its descriptions may have gone with it */
}

void locks_note_reopening(const struct vfs_caller *caller, struct node *node)
{
	struct file_id file = node_file_id(node);

	scoped_lock(&locks.lock);
	for (struct file_lock *lock = locks.all; lock; lock = lock->next) {
		struct file_lock held = *lock;

		if (!same_file(held.file, file) || held.owner.kind == OWNER_DESCRIPTION ||
		    held.owner.pid != caller->pid)
			continue;
		if (abandoned(&held, NULL))
			drop_where(same_holding, &held);
		return;
	}
}

static bool in_the_way(const struct file_lock *lock, const struct file_lock *wanted)
{
	return same_file(lock->file, wanted->file) && lock->is_flock == wanted->is_flock &&
	       lock->first <= wanted->last && wanted->first <= lock->last &&
	       (lock->type == F_WRLCK || wanted->type == F_WRLCK) && !same_holding(lock, wanted);
}

static struct file_lock *find_conflict(const struct file_lock *wanted)
{
	struct file_lock *lock = locks.all;

	while (lock) {
		if (!in_the_way(lock, wanted)) {
			lock = lock->next;
			continue;
		}
		if (!abandoned(lock, NULL))
			return lock;

		struct file_lock stale = *lock;

		drop_where(same_holding, &stale);
		lock = locks.all;
	}
	return NULL;
}

static void add(struct file_lock **spare, struct file_lock lock)
{
	lock.next = locks.all;
	locks.all = move_pointer(spare);
	*locks.all = lock;
	locks.count++;
}

static bool touches(const struct file_lock *left, const struct file_lock *right)
{
	return left->first - 1 <= right->last && right->first - 1 <= left->last;
}

/* Cuts the range out of the owner's locks, and merges into it those of its own type. */
static int replace_range(struct file_lock wanted)
{
	scoped_free struct file_lock *for_tail = malloc(sizeof(struct file_lock));
	scoped_free struct file_lock *for_wanted = malloc(sizeof(struct file_lock));
	struct file_lock tail = {.type = F_UNLCK};

	if (!for_tail || !for_wanted)
		return -ENOLCK;
	for (struct file_lock **link = &locks.all; *link;) {
		struct file_lock *lock = *link;
		bool meets = same_holding(lock, &wanted) && touches(lock, &wanted);

		if (meets && lock->type == wanted.type) {
			wanted.first = lock->first < wanted.first ? lock->first : wanted.first;
			wanted.last = lock->last > wanted.last ? lock->last : wanted.last;
		}
		if (meets && lock->last > wanted.last) {
			tail = *lock;
			tail.first = lock->first > wanted.last ? lock->first : wanted.last + 1;
		}
		if (meets && lock->first >= wanted.first) {
			drop(link);
			continue;
		}
		if (meets && lock->last >= wanted.first)
			lock->last = wanted.first - 1;
		link = &lock->next;
	}
	if (tail.type != F_UNLCK)
		add(&for_tail, tail);
	if (wanted.type != F_UNLCK)
		add(&for_wanted, wanted);
	if (wanted.type != F_WRLCK)
		announce_release();
	return 0;
}

static int origin_of_range(const struct descriptor *descriptor,
			   const struct description *description, int whence, off_t *out)
{
	struct statx status = descriptor->real;
	int err = whence == SEEK_END && descriptor->node
			  ? node_getattr(descriptor->node, &descriptor->real, &status)
			  : 0;

	if (whence != SEEK_SET && whence != SEEK_CUR && whence != SEEK_END)
		return -EINVAL;
	*out = whence == SEEK_END ? (off_t)status.stx_size
				  : (whence == SEEK_CUR ? description->position : 0);
	return err;
}

static int set_range(struct file_lock *lock, const struct flock *range, off_t origin)
{
	off_t start;

	if (__builtin_add_overflow(origin, range->l_start, &start))
		return -EOVERFLOW;
	if (start < 0 || (range->l_len < 0 && start + range->l_len < 0))
		return -EINVAL;
	lock->first = range->l_len < 0 ? start + range->l_len : start;
	if (range->l_len <= 0)
		lock->last = range->l_len < 0 ? start - 1 : INT64_MAX;
	else if (__builtin_add_overflow(start, range->l_len - 1, &lock->last))
		return -EOVERFLOW;
	return 0;
}

static int check_type(const struct vfs_lock_request *request, int open_flags, bool acquiring)
{
	short type = request->range.l_type;
	int access = open_flags & O_ACCMODE;

	if ((type != F_RDLCK && type != F_WRLCK && type != F_UNLCK) ||
	    (request->style == VFS_LOCK_OFD && request->range.l_pid != 0))
		return -EINVAL;
	if (!acquiring || request->style == VFS_LOCK_FLOCK || access == O_RDWR)
		return 0;
	return access == (type == F_RDLCK ? O_RDONLY : O_WRONLY) ? 0 : -EBADF;
}

static int describe_request(const struct vfs_caller *caller, const struct vfs_lock_request *request,
			    bool acquiring, struct file_lock *out)
{
	struct descriptor descriptor;
	struct description description;
	off_t origin = 0;
	int err = descriptor_identify(caller->tid, request->fd, &descriptor);

	if (err == 0)
		err = descriptor.path_only
			      ? -EBADF
			      : descriptor_describe(caller->tid, request->fd, &description);
	if (err == 0)
		err = origin_of_range(&descriptor, &description, request->range.l_whence, &origin);
	if (err == 0)
		err = set_range(out, &request->range, origin);
	if (err == 0)
		err = check_type(request, description.flags, acquiring);
	if (err < 0)
		return err;
	out->file = descriptor_file(&descriptor);
	out->is_flock = request->style == VFS_LOCK_FLOCK;
	out->type = request->range.l_type;
	if (descriptor.node && acquiring)
		descriptor.node->use.locked = true;
	return lock_owner_find(caller, request, &descriptor, &description, acquiring, &out->owner);
}

static bool would_deadlock(const struct file_lock *wanted)
{
	const struct file_lock *next = wanted;

	for (int i = 0; next && i < LONGEST_DEADLOCK; i++) {
		const struct file_lock *obstacle = find_conflict(next);
		const struct waiter *waiter = locks.waiters;

		if (!obstacle || obstacle->owner.kind != OWNER_PROCESS)
			return false;
		if (obstacle->owner.pid == wanted->owner.pid)
			return true;
		while (waiter && waiter->wanted.owner.pid != obstacle->owner.pid)
			waiter = waiter->next;
		next = waiter ? &waiter->wanted : NULL;
	}
	return false;
}

static int note_waiter(const struct file_lock *wanted, struct vfs_wait *wait)
{
	drop_waiters(false);
	if (would_deadlock(wanted))
		return -EDEADLK;

	struct waiter *waiter = malloc(sizeof(*waiter));

	if (!waiter)
		return -ENOLCK;
	*waiter = (struct waiter){.next = locks.waiters, .wanted = *wanted};
	locks.waiters = waiter;
	wait->lock_given_up = &waiter->given_up;
	return 0;
}

static int begin_wait(struct vfs_wait *wait, unsigned last_retry_ms)
{
	locks.awaited = true;
	wait->word = &locks.releases;
	wait->seen = locks.releases;
	wait->retry_ms = last_retry_ms == 0 ? FIRST_RETRY_MS : last_retry_ms * 2;
	if (wait->retry_ms > LAST_RETRY_MS)
		wait->retry_ms = LAST_RETRY_MS;
	return VFS_WAIT;
}

static bool has_room(void)
{
	if (locks.count >= locks.purge_at) {
		drop_where(abandoned, NULL);
		locks.purge_at = 2 * locks.count + FIRST_PURGE_AT;
	}
	return locks.count < LOCK_LIMIT;
}

int vfs_lock_set(const struct vfs_caller *caller, const struct vfs_lock_request *request)
{
	scoped_session();
	bool acquiring = request->range.l_type != F_UNLCK;
	unsigned last_retry_ms = caller->wait->retry_ms;
	struct file_lock wanted = {0};
	int err = describe_request(caller, request, acquiring, &wanted);

	if (err < 0)
		return err;
	vfs_wait_cancel(caller->wait);

	scoped_lock(&locks.lock);
	if (acquiring && find_conflict(&wanted)) {
		/* flock(2): a conversion gives up the old lock first, so two cannot deadlock. */
		if (wanted.is_flock)
			drop_where(same_holding, &wanted);
		if (!request->wait)
			return -EAGAIN;
		err = request->style == VFS_LOCK_POSIX ? note_waiter(&wanted, caller->wait) : 0;
		return err < 0 ? err : begin_wait(caller->wait, last_retry_ms);
	}
	/* Unlocking the middle of a range makes two of one. */
	if (!has_room() && (acquiring || locks.count >= 2 * (size_t)LOCK_LIMIT))
		return -ENOLCK;
	return replace_range(wanted);
}

int vfs_lock_test(const struct vfs_caller *caller, struct vfs_lock_request *request)
{
	scoped_session();
	struct file_lock wanted = {0};
	int err = request->range.l_type == F_UNLCK
			  ? -EINVAL
			  : describe_request(caller, request, false, &wanted);

	if (err < 0)
		return err;

	scoped_lock(&locks.lock);

	const struct file_lock *lock = find_conflict(&wanted);
	struct flock *range = &request->range;

	range->l_type = (short)(lock ? lock->type : F_UNLCK);
	if (lock) {
		range->l_whence = SEEK_SET;
		range->l_start = lock->first;
		range->l_len = lock->last == INT64_MAX ? 0 : lock->last - lock->first + 1;
		range->l_pid = lock->owner.kind == OWNER_PROCESS ? lock->owner.pid : -1;
	}
	return 0;
}
