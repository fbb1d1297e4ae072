#include "vfs/locks/locks.h"

#include "base/monotonic.h"
#include "protocol/emulator.h"
#include "vfs/api/events.h"
#include "vfs/locks/leases.h"
#include "vfs/locks/mirrors.h"
#include "vfs/locks/owner.h"
#include "vfs/overlay/copy_up.h"
#include "vfs/overlay/getattr.h"
#include "vfs/overlay/locked_copy.h"
#include "vfs/overlay/stale_fds.h"
#include "vfs/tree/channels.h"
#include "vfs/tree/credentials.h"
#include "vfs/tree/tags.h"

enum {
	FIRST_RETRY_MS = 2,
	LAST_RETRY_MS = 32,
	TICK_MS = 10,
	MOST_TRIES = 4, /* for a tag, a copy, its descriptor, and the lock */
	FIRST_PURGE_AT = 256,
	LONGEST_DEADLOCK = 10, /* as in Linux; see fcntl(2) */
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
	_Atomic int64_t next_tick; /* or 0 while there is no mirror */
} locks = {.lock = LOCK_INIT(LOCK_FILE_LOCKS), .purge_at = FIRST_PURGE_AT};

static lease_replayer replace_range;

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
	if (locks.count == 0 && !leases_exist())
		return;

	scoped_lock(&locks.lock);
	leases_recall((struct file_id){0}, pid, replace_range);
	drop_where(of_process, &(struct file_lock){.owner.pid = pid});
	announce_release(); /* its descriptions may have gone with it */
	if (locks.next_tick)
		locks.next_tick = monotonic_ms();
}

static bool closed_by(const struct file_lock *lock, const struct file_lock *pattern)
{
	return same_file(lock->file, pattern->file) && of_process(lock, pattern) &&
	       abandoned(lock, NULL);
}

void locks_note_opening(const struct vfs_caller *caller, struct node *node)
{
	const struct file_lock own = {.file = node_file_id(node), .owner.pid = caller->pid};

	node->use.opens++;
	if (!node->use.locked)
		return;

	const struct node_state state = node_state(node);
	const uint64_t backing = state.is_frozen ? 0 : state.backing;

	scoped_lock(&locks.lock);
	leases_recall(own.file, 0, replace_range);
	drop_where(closed_by, &own);
	for (struct file_lock *lock = locks.all; lock && backing; lock = lock->next) {
		if (same_file(lock->file, own.file) && lock->owner.kind == OWNER_PROCESS &&
		    of_process(lock, &own)) {
			lock->owner.opened_since.backing = backing;
			lock->owner.opened_since.tag = tag_latest();
		}
	}
}

/* Having closed one descriptor, a process may have taken more locks through another. */
static bool same_descriptor(const struct file_lock *lock, const struct file_lock *other)
{
	return same_holding(lock, other) &&
	       (lock->owner.kind != OWNER_PROCESS ||
		(lock->owner.fd == other->owner.fd &&
		 lock->owner.neighbours == other->owner.neighbours &&
		 lock->owner.opened_since.tag == other->owner.opened_since.tag));
}

static struct lock_span span_of(const struct file_lock *lock)
{
	return (struct lock_span){lock->is_flock, lock->first, lock->last};
}

static bool overlap(const struct file_lock *left, const struct file_lock *right)
{
	return same_file(left->file, right->file) && spans_meet(span_of(left), span_of(right));
}

static bool in_the_way(const struct file_lock *lock, const struct file_lock *wanted)
{
	return overlap(lock, wanted) && (lock->type == F_WRLCK || wanted->type == F_WRLCK) &&
	       !same_holding(lock, wanted);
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

		drop_where(same_descriptor, &stale);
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
			    bool acquiring, struct descriptor *descriptor, struct file_lock *out)
{
	struct description description;
	off_t origin = 0;
	int err = descriptor_identify(caller->tid, request->fd, descriptor);

	if (err == 0)
		err = descriptor->path_only
			      ? -EBADF
			      : descriptor_describe(caller->tid, request->fd, &description);
	if (err == 0)
		err = origin_of_range(descriptor, &description, request->range.l_whence, &origin);
	if (err == 0)
		err = set_range(out, &request->range, origin);
	if (err == 0)
		err = check_type(request, description.flags, acquiring);
	if (err != 0)
		return err;
	out->file = descriptor_file(descriptor);
	out->is_flock = request->style == VFS_LOCK_FLOCK;
	out->type = request->range.l_type;
	out->owner = lock_owner_of(caller, request->style, descriptor, description.tag);
	if (!descriptor->node || !acquiring)
		return 0;

	const bool is_first = !atomic_exchange(&descriptor->node->use.locked, true);

	if (is_first)
		channels_take_back();
	if (request->style == VFS_LOCK_POSIX && (is_first || descriptor->node->use.opens > 1))
		lock_owner_find_neighbours(&out->owner, descriptor);
	return 0;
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

static bool is_locked(struct file_id file)
{
	const struct file_lock *lock = locks.all;

	while (lock && !same_file(lock->file, file))
		lock = lock->next;
	return lock;
}

static bool is_locked_by_the_living(struct file_id file)
{
	return find_conflict(
		       &(struct file_lock){.file = file, .type = F_WRLCK, .last = INT64_MAX}) ||
	       find_conflict(&(struct file_lock){
		       .file = file, .is_flock = true, .type = F_WRLCK, .last = INT64_MAX});
}

int vfs_locks_tick(bool *is_stale)
{
	const int64_t left = locks.next_tick - monotonic_ms();

	if (!locks.next_tick || left > 0)
		return locks.next_tick ? (int)left : -1;

	scoped_session();
	for (;;) {
		lock_take(&locks.lock);
		locks.next_tick =
			mirrors_retain(is_locked_by_the_living) ? monotonic_ms() + TICK_MS : 0;

		struct node *node = mirrors_check(is_stale);

		lock_release(&locks.lock);
		if (!node)
			return TICK_MS;
		*is_stale |= mirror_snapshot(node);
	}
}

/* A span that is still partly locked stays whole on the host, until the mirror ends. */
static void update_mirror(const struct file_lock *changed)
{
	const struct file_lock *lock = locks.all;

	if (mirrors_retain(is_locked) == 0)
		return;
	while (lock && !overlap(lock, changed))
		lock = lock->next;
	if (!lock)
		mirror_unlock(changed->file, span_of(changed));
	if (locks.next_tick)
		return;
	locks.next_tick = monotonic_ms() + TICK_MS;
	vfs.guests.wake();
}

/* `refusal` is -EAGAIN for a lock that is in the way, or -EBUSY between two turns on the host. */
static int wait_or_fail(const struct vfs_caller *caller, const struct vfs_lock_request *request,
			const struct file_lock *wanted, int refusal)
{
	const unsigned last_retry_ms = caller->wait->retry_ms;
	int err = request->wait || refusal == -EBUSY ? 0 : -EAGAIN;

	vfs_wait_cancel(caller->wait);
	caller->wait->unseen = refusal == -EBUSY;
	/* flock(2): a conversion gives up the old lock first, so two cannot deadlock. */
	if (wanted->is_flock)
		drop_where(same_holding, wanted);
	if (err == 0 && request->style == VFS_LOCK_POSIX)
		err = note_waiter(wanted, caller->wait);
	return err < 0 ? err : begin_wait(caller->wait, last_retry_ms);
}

static int acquire(const struct vfs_caller *caller, const struct vfs_lock_request *request,
		   const struct descriptor *descriptor, const struct file_lock *wanted)
{
	int err = descriptor->node
			  ? locked_copy_admit(descriptor->node, span_of(wanted), wanted->type)
			  : 0;

	scoped_lock(&locks.lock);
	leases_recall(wanted->file, 0, replace_range);
	if (err == 0 && find_conflict(wanted))
		err = -EAGAIN;
	if (err == 0 && !has_room())
		err = -ENOLCK;
	if (err == 0 && mirror_is_needed(descriptor))
		err = mirror_lock(descriptor, span_of(wanted));
	if (err == 0)
		err = replace_range(*wanted);
	else if (err == -EAGAIN || err == -EBUSY)
		err = wait_or_fail(caller, request, wanted, err);
	update_mirror(wanted);
	return err;
}

static int release(const struct file_lock *range)
{
	scoped_lock(&locks.lock);
	leases_recall(range->file, 0, replace_range);
	/* Unlocking the middle of a range makes two of one. */
	if (!has_room() && locks.count >= 2 * (size_t)LOCK_LIMIT)
		return -ENOLCK;

	const int err = replace_range(*range);

	update_mirror(range);
	return err;
}

/* Returns 1 if it has put another file behind the descriptor, or behind its name. */
static int try_to_set(const struct vfs_caller *caller, const struct vfs_lock_request *request)
{
	const bool acquiring = request->range.l_type != F_UNLCK;
	struct descriptor descriptor;
	struct file_lock wanted = {0};
	int result = describe_request(caller, request, acquiring, &descriptor, &wanted);

	if (result < 0 || !acquiring)
		return result < 0 ? result : release(&wanted);
	result = lock_owner_prepare(caller, request, &descriptor);
	if (result == 0)
		result = acquire(caller, request, &descriptor, &wanted);
	if (result != MIRROR_NEEDS_COPY)
		return result;
	return may_change(descriptor.node) == 0 && copy_up(descriptor.node, COPY_CONTENT) == 0
		       ? 1
		       : -ENOLCK;
}

int vfs_lock_set(const struct vfs_caller *caller, const struct vfs_lock_request *request)
{
	scoped_session();
	int result = 1;

	for (int tries = 0; tries < MOST_TRIES && result > 0; tries++)
		result = try_to_set(caller, request);
	if (result != VFS_WAIT)
		vfs_wait_cancel(caller->wait);
	caller->wait->has_asked_tracer = result == VFS_STALE_FDS;
	return result > 0 ? -ENOLCK : result;
}

int vfs_lock_test(const struct vfs_caller *caller, struct vfs_lock_request *request)
{
	scoped_session();
	struct descriptor descriptor;
	struct file_lock wanted = {0};
	int err = request->range.l_type == F_UNLCK
			  ? -EINVAL
			  : describe_request(caller, request, false, &descriptor, &wanted);

	if (err != 0)
		return err;

	scoped_lock(&locks.lock);
	leases_recall(wanted.file, 0, replace_range);

	const struct file_lock *lock = find_conflict(&wanted);
	struct lock_span span = span_of(lock ? lock : &wanted);

	if (!lock && !(mirror_is_needed(&descriptor) && mirror_finds_writer(&descriptor, &span))) {
		request->range.l_type = F_UNLCK;
		return 0;
	}
	request->range = span_as_range(span, (short)(lock ? lock->type : F_WRLCK));
	request->range.l_pid = lock && lock->owner.kind == OWNER_PROCESS ? lock->owner.pid : -1;
	return 0;
}

int vfs_lock_lease(const struct vfs_caller *caller, int fd, struct host_fd *out)
{
	scoped_session();
	const struct vfs_lock_request whole = {fd, VFS_LOCK_POSIX, .range.l_type = F_WRLCK};
	struct descriptor descriptor;
	struct file_lock holder = {0};

	/* Every request must be sure to succeed, and must not concern the host. */
	if ((vfs_descriptor_flags(caller, fd) & O_ACCMODE) != O_RDWR ||
	    describe_request(caller, &whole, true, &descriptor, &holder) != 0 || !descriptor.node ||
	    descriptor_is_of_host(&descriptor) || !node_state(descriptor.node).backing ||
	    !locked_copy_admits_all(descriptor.node))
		return -ENOLCK;
	identity_add(file_id_of(&descriptor.real),
		     descriptor.node); /* the cache may have lost it */

	scoped_lock(&locks.lock);
	leases_recall(leases_are_full() ? (struct file_id){0} : holder.file, 0, replace_range);
	return locks.next_tick || find_conflict(&holder) || !has_room()
		       ? -ENOLCK
		       : leases_grant(&holder, out);
}

void vfs_list_locks(struct wire_writer *out)
{
	scoped_session();
	scoped_lock(&locks.lock);

	leases_recall((struct file_id){0}, 0, replace_range);
	drop_where(abandoned, NULL);
	for (const struct file_lock *lock = locks.all; lock; lock = lock->next) {
		const bool has_process = lock->is_flock || lock->owner.kind == OWNER_PROCESS;
		const struct lock_fact fact = {lock->file,     lock->first,
					       lock->last,     has_process ? lock->owner.pid : -1,
					       lock->is_flock, lock->type == F_WRLCK};

		wire_put_raw(out, &fact, sizeof(fact));
	}
}
