#include "vfs/overlay/bases.h"

#include <linux/fs.h>
#include <poll.h>
#include <sys/ioctl.h>

#include "vfs/lower/git_directory.h"
#include "vfs/lower/lookup.h"
#include "vfs/lower/withhold.h"
#include "vfs/overlay/durability.h"
#include "vfs/overlay/quota.h"
#include "vfs/overlay/records.h"

/*
 * `rm -r node_modules` must not have to copy it all first. Past these, a process's removals have
 * only a baseline, and the review helper adds the bases that matter when the run ends.
 */
enum {
	MOST_REMOVED_FILES = 1000,
	MOST_REMOVED_BYTES = 32 << 20,
};

/* Which versions of the host's file guests have read. Its directory's lock guards it. */
struct reading {
	struct baseline oldest;
	struct timespec latest; /* the ctime of the version that `readers` have read */
	pid_t readers[2];
};

/* The process that removed a file last, and what its bases have taken. Under `vfs.changes`. */
static struct removals {
	pid_t process;
	unsigned files;
	uint64_t bytes;
} removals;

/* A home needs baselines alone, to tell when two runs have changed one file. */
static bool is_tracked(const struct entry *entry)
{
	const struct mount *mount = entry->parent->mount;

	return mount->kind == MOUNT_TARGET ||
	       (mount->is_home && !mount->is_image && journal_enabled(&vfs.journal));
}

/*
 * A second edit of the host's within one tick of its clock would leave the same times, and no
 * conflict would be seen. So the guest gets the file only when that tick is over. A time with no
 * fraction comes from a disk that keeps whole seconds, or like FAT only even ones.
 */
static void outwait_tick(struct timespec changed)
{
	const struct timespec now = file_time_now();
	const int64_t tick_ms = changed.tv_nsec ? 10 : 2000 - 1000 * (changed.tv_sec & 1);

	if (changed.tv_sec < now.tv_sec - 2 || changed.tv_sec > now.tv_sec + 1)
		return;

	const int64_t age_ms =
		(now.tv_sec - changed.tv_sec) * 1000 + (now.tv_nsec - changed.tv_nsec) / 1000000;

	if (age_ms < tick_ms && (changed.tv_nsec % 10000000 == 0 || same_time(changed, now)))
		poll(NULL, 0, (int)(tick_ms - age_ms) + 10);
}

void bases_outwait_tick(struct node *node, struct timespec changed)
{
	if (node->origin && is_tracked(node->origin))
		outwait_tick(changed);
}

static struct baseline version_of(struct node *node)
{
	struct node_state state = node_state(node);
	const bool is_altered = withhold_alters(node, &state.attr.size);

	return (struct baseline){.mode = state.attr.mode,
				 .inode = node->inode,
				 .size = state.attr.size,
				 .mtime = state.attr.mtime,
				 .ctime = state.attr.ctime,
				 .withheld = state.withheld || is_altered,
				 .altered = is_altered};
}

static void note_read(pid_t process, struct node *node)
{
	struct entry *entry = node->origin;
	struct baseline version = version_of(node);
	const bool is_hosts = node_state(node).source == SOURCE_HOST;

	if (is_hosts)
		outwait_tick(version.ctime);
	scoped_lock(&entry->parent->directory->lock);
	struct reading *reading = entry->reading;

	if (!is_hosts && entry->baseline)
		version = *entry->baseline;
	version.content = 0; /* a copy may be dropped, and its base with it */
	if (!reading && (is_hosts || entry->baseline) &&
	    (entry->reading = vfs_allocate(sizeof(*reading))))
		entry->reading->oldest = version;
	if (!reading ||
	    (reading->readers[0] == process && same_time(reading->latest, version.ctime)))
		return;
	reading->readers[1] = same_time(reading->latest, version.ctime) ? reading->readers[0] : 0;
	reading->readers[0] = process;
	reading->latest = version.ctime;
}

/* Puts the version that the writer may have in mind in the place of `base`, if that is another. */
static bool prefer_older(struct entry *entry, pid_t writer, struct baseline *base)
{
	scoped_lock(&entry->parent->directory->lock);
	struct reading *reading = move_pointer(&entry->reading);
	const bool is_in_doubt =
		reading && !baseline_is_same_version(&reading->oldest, base) &&
		!(same_time(reading->latest, base->ctime) &&
		  (reading->readers[0] == writer || reading->readers[1] == writer));

	if (is_in_doubt)
		*base = reading->oldest;
	vfs_free(reading);
	return is_in_doubt;
}

static void discard(uint64_t content)
{
	quota_note_freed(content);
	if (!durability_defer_removal(content))
		scratch_remove(vfs.scratch, scratch_content(content));
}

static int fill(struct scratch_file file, struct host_fd source, uint64_t size, const char *link)
{
	if (link)
		return host_fd_write_all(file.fd, link, strlen(link));
	if (size > MOST_BASE_BYTES)
		return (int)checked(ioctl(file.fd.raw, FICLONE, source.raw));
	return scratch_fill(file, source, (off_t)size) < 0 ? -ENOSPC : 0;
}

/* Returns the number of a new file with that content, or 0. A change can do without a base. */
static uint64_t store(struct host_fd source, uint64_t size, const char *link)
{
	const uint64_t content = ++vfs.last_id;
	scoped_scratch_file file = {HOST_FD_NONE};

	if (!quota_has_room(size) ||
	    scratch_create_content(vfs.scratch, content, O_WRONLY, &file) < 0)
		return 0;
	if (fill(file, source, size, link) < 0 || quota_note_writer(vfs.root, content) < 0) {
		scratch_remove(vfs.scratch, scratch_content(content));
		return 0;
	}
	quota_settle(0, content); /* the next may come before the meter does */
	durability_include(content);
	return content;
}

static uint64_t store_again(const struct baseline *base)
{
	scoped_scratch_file file = {HOST_FD_NONE};
	struct statx status;

	return scratch_peek(vfs.scratch, base->content, &file) == 0 &&
			       stat_descriptor(file.fd, &status) == 0
		       ? store(file.fd, status.stx_size, NULL)
		       : 0;
}

static uint64_t store_hosts(struct node *node, const struct baseline *version)
{
	scoped_pin pin = {HOST_FD_NONE};
	scoped_host_file file = {HOST_FD_NONE};
	struct statx status;

	if (node->link)
		return store(HOST_FD_NONE, version->size, node->link);
	if (node->type != S_IFREG || lookup_pin_origin(node, &pin, &status) < 0 ||
	    !same_time(time_of(status.stx_ctime), version->ctime) ||
	    withhold_open(node, pin, 0, &file, &status) < 0)
		return 0;
	return store(file.fd, status.stx_size, NULL);
}

static bool is_worth_storing(const struct base_request *request, uint64_t size)
{
	if (request->entry->parent->mount->kind != MOUNT_TARGET)
		return false;
	if (!request->is_removal)
		return true;
	if (removals.process != request->writer)
		removals = (struct removals){.process = request->writer};
	removals.bytes += size;
	return journal_enabled(&vfs.journal) && removals.files++ < MOST_REMOVED_FILES &&
	       removals.bytes < MOST_REMOVED_BYTES;
}

/* A base that a copy shares stays with that. `base` has mode 0 for none. */
static int set_baseline(struct entry *entry, const struct baseline *base)
{
	struct baseline *former = entry->baseline;
	struct baseline *next = base->mode ? vfs_allocate(sizeof(*next)) : NULL;

	if (base->mode && !next)
		return -ENOMEM;
	if (next)
		*next = *base;
	lock_take(&entry->parent->directory->lock);
	entry->baseline = next;
	lock_release(&entry->parent->directory->lock);
	if (former || next)
		record_baseline(&vfs.journal, entry);
	if (former && former->content && former->content != base->content && !former->is_shared)
		discard(former->content);
	vfs_free(former);
	return 0;
}

/* The index of a git directory with a snapshot is never changed by a mere refresh. */
static bool is_refresh(const struct base_request *request)
{
	return request->writer && !request->is_removal &&
	       text_equal(request->entry->name, "index") &&
	       git_directory_of(request->entry) == request->entry->parent;
}

/* Git's own locks and checks keep it from writing what it has made from an older version. */
static bool may_doubt(const struct base_request *request)
{
	if (!request->writer || !request->entry->reading)
		return false;

	const struct node *git_dir = git_directory_of(request->entry);

	return !git_dir || !git_dir->directory->has_git_snapshot;
}

static int reconsider(const struct base_request *request)
{
	struct entry *entry = request->entry;
	struct baseline base = entry->baseline ? *entry->baseline : (struct baseline){0};

	return may_doubt(request) && prefer_older(entry, request->writer, &base)
		       ? set_baseline(entry, &base)
		       : 0;
}

static void add_content(const struct base_request *request, struct node *node,
			struct baseline *base)
{
	struct entry *first = node->origin;

	if (request->copy && first == request->entry &&
	    first->parent->mount->kind == MOUNT_TARGET) {
		base->content = request->copy;
		base->is_shared = true;
		node->overlay.is_base = true;
	} else if (node_state(node).source == SOURCE_HOST) {
		base->content = !request->is_metacopy && is_worth_storing(request, base->size)
					? store_hosts(node, base)
					: 0;
	} else if (first->baseline && first->baseline->inode == node->inode) {
		/* It is a further name of a file that has been copied up. */
		*base = *first->baseline;
		base->is_shared = false;
		base->content = base->content ? store_again(base) : 0;
	}
}

int bases_take(const struct base_request *request)
{
	struct entry *entry = request->entry;
	struct node *node = entry->node;

	if (!is_tracked(entry))
		return 0;
	if (entry->changed)
		return reconsider(request);
	if (node && node_state(node).source != SOURCE_HOST && !node->lower.shared)
		return 0;

	struct baseline base = node ? version_of(node) : (struct baseline){0};

	if (!(may_doubt(request) && prefer_older(entry, request->writer, &base)) && node) {
		outwait_tick(base.ctime);
		add_content(request, node, &base);
	}
	base.is_refresh = is_refresh(request);
	clock_gettime(CLOCK_REALTIME, &base.taken);
	return set_baseline(entry, &base);
}

void bases_renew(struct node *node, const struct statx *original, uint64_t copy)
{
	struct entry *origin = node->origin;
	const struct baseline base = {.mode = original->stx_mode,
				      .inode = original->stx_ino,
				      .size = original->stx_size,
				      .mtime = time_of(original->stx_mtime),
				      .ctime = time_of(original->stx_ctime),
				      .taken = file_time_now(),
				      .content = copy,
				      .is_shared = true};

	/* Another file at the origin was not made from this version. */
	if (node->names > 0 && origin->changed && (origin->node == node || !origin->node))
		node->overlay.is_base = set_baseline(origin, &base) == 0;
}

void bases_forget(struct entry *entry)
{
	set_baseline(entry, &(struct baseline){0});
}

void bases_note_open(pid_t process, struct node *node, int flags)
{
	if (!journal_enabled(&vfs.journal) || !node->origin || !is_tracked(node->origin))
		return;
	if (!(flags & O_TRUNC)) {
		if ((flags & O_ACCMODE) != O_WRONLY)
			note_read(process, node);
		return;
	}

	scoped_lock(&vfs.changes);
	if (!node->origin->changed)
		return; /* an apply or a revert has taken the file from its name */
	reconsider(&(struct base_request){node->origin, .writer = process});
	journal_flush(&vfs.journal); /* if this fails, the next change reports it */
}

bool bases_note_guess(struct node *node)
{
	struct entry *entry = node->origin;
	const struct baseline version = version_of(node);

	if (!journal_enabled(&vfs.journal) || !is_tracked(entry))
		return true;
	outwait_tick(version.ctime);
	scoped_lock(&entry->parent->directory->lock);
	if (!entry->reading && !entry->changed &&
	    (entry->reading = vfs_allocate(sizeof(*entry->reading))))
		entry->reading->oldest = version;
	return entry->reading && baseline_is_same_version(&entry->reading->oldest, &version);
}

void bases_unshare(struct node *node)
{
	if (!node->overlay.is_base)
		return;

	scoped_lock(&vfs.changes);
	struct entry *entry = node->origin;

	if (entry && entry->baseline && entry->baseline->content == node_state(node).backing) {
		struct baseline base = *entry->baseline;

		base.is_shared = false;
		base.content = store_again(&base);
		set_baseline(entry, &base);
		journal_flush(&vfs.journal);
	}
	node->overlay.is_base = false;
}

void bases_note_sharing(struct node *node)
{
	struct baseline *base = node->origin ? node->origin->baseline : NULL;

	node->overlay.is_base = base && base->content && base->content == node->state.backing;
	if (base && node->overlay.is_base)
		base->is_shared = true;
}

int bases_start(void)
{
	int err = 0;

	for_each_node(node) {
		bases_note_sharing(node);
		if (!node->directory)
			continue;
		for_each_entry(entry, node->directory) {
			const struct baseline *base = entry->baseline;

			if (err == 0 && base && base->content > vfs.frozen.layer.last_id)
				err = quota_note_writer(vfs.root, base->content);
		}
	}
	return err;
}
