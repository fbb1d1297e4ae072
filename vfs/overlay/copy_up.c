#include "vfs/overlay/copy_up.h"

#include <unistd.h>

#include "vfs/lower/lookup.h"
#include "vfs/lower/withhold.h"
#include "vfs/overlay/bases.h"
#include "vfs/overlay/change.h"
#include "vfs/overlay/durability.h"
#include "vfs/overlay/quota.h"

enum {
	SLOW_COPY_BYTES = 4 << 20
};

struct copy {
	uint64_t backing; /* 0 without content */
	struct timespec filled;
	uint64_t size;
	bool dense; /* every byte of it was written */
	bool has_content;
	uint64_t reserved;
	struct wire_writer xattrs;
};

static int fill_content(struct copy *copy, struct scratch_file file, struct host_file source)
{
	if (copy->size > SLOW_COPY_BYTES)
		vfs.guests.going_slow();

	const off_t written = scratch_fill(file, source.fd, (off_t)copy->size);

	if (written <= 0)
		return (int)written;
	copy->dense = (uint64_t)written == copy->size;
	/* Among the holes of a sparse file, those that a power cut has left could not be told. */
	return copy->dense || !journal_enabled(&vfs.journal) ? 0 : (int)checked(fsync(file.fd.raw));
}

static int fill(struct copy *copy, struct host_file source, const struct statx *original)
{
	const struct timespec times[] = {time_of(original->stx_atime),
					 time_of(original->stx_mtime)};
	scoped_scratch_file file = {HOST_FD_NONE};
	uint64_t backing = ++vfs.last_id;
	struct statx status;
	int err = scratch_create_content(vfs.scratch, backing, O_WRONLY, &file);

	if (err < 0)
		return err;
	copy->backing = backing;
	if (host_fd_valid(source.fd)) {
		copy->size = original->stx_size;
		err = fill_content(copy, file, source);
	}
	if (err == 0)
		err = scratch_set_times(vfs.scratch, backing, times);
	if (err == 0)
		err = stat_descriptor(file.fd, &status);
	/* If the original is from this tick of the clock, a write might change neither time. */
	if (err == 0 && !same_time(time_of(status.stx_ctime), time_of(status.stx_mtime)))
		copy->filled = time_of(status.stx_ctime);
	return err;
}

static int copy_regular(struct node *node, enum copy_content content, struct copy *copy)
{
	scoped_pin pin = {HOST_FD_NONE};
	scoped_host_file source = {HOST_FD_NONE};
	struct statx status;
	int err = lookup_pin_origin(node, &pin, &status);

	if (err < 0)
		return err;
	if (node_state(node).withheld)
		err = -EACCES;
	else if (content != COPY_NO_CONTENT)
		err = withhold_open(node, pin, 0, &source, &status);
	if (err < 0)
		return err == -EACCES && content == COPY_CONTENT_IF_READABLE ? 0 : err;
	bases_outwait_tick(node);
	err = host_read_xattrs(pin, &copy->xattrs);
	copy->has_content = host_fd_valid(source.fd);

	const uint64_t bytes = copy->has_content ? status.stx_blocks * S_BLKSIZE : 0;

	if (err == 0)
		err = quota_reserve(bytes);
	if (err != 0)
		return err;
	copy->reserved = bytes;
	err = fill(copy, source, &status);
	return err < 0 ? err : quota_note_writer(node, copy->backing);
}

/* Returns 1 if another thread has copied the file meanwhile. */
static int commit(struct node *node, const struct copy *copy)
{
	scoped_change(change);
	struct node_state *state = change_state(&change, node);
	struct entry *home = node->home;
	struct entry *origin = node->origin;
	struct blob *xattrs = NULL;

	if (state->source != SOURCE_HOST)
		return 1;
	if (copy->xattrs.size > 0) {
		xattrs = blob_create(copy->xattrs.data, copy->xattrs.size);
		if (!xattrs)
			return -ENOMEM;
	}
	change_xattrs(&change, node, xattrs);
	change.copies_content = copy->has_content;
	state->source = SOURCE_SCRATCH;
	state->backing = copy->backing;
	state->filled = copy->filled;
	durability_expect(state, copy->size, copy->dense);
	state->withheld |= node->type == S_IFREG && !copy->backing;
	if (home->node == node)
		change_name(&change, home, node);
	if (origin != home && origin->node == node)
		change_name(&change, origin, node);
	if (change.name_count == 0 && !node->lower.shared)
		state->attr.links = 0;
	return change_commit(&change);
}

int copy_up_unlocked(struct node *node, enum copy_content content)
{
	struct copy copy = {0};

	if (node->directory || node_state(node).source != SOURCE_HOST)
		return 0;

	int result = node->type == S_IFREG ? copy_regular(node, content, &copy) : 0;

	if (result == 0)
		result = commit(node, &copy);
	if (result != 0 && copy.backing) {
		quota_note_freed(copy.backing);
		scratch_remove(vfs.scratch, scratch_content(copy.backing));
	}
	if (copy.reserved)
		quota_settle(copy.reserved, copy.backing);
	wire_writer_free(&copy.xattrs);
	return result < 0 ? result : 0;
}
