#include "vfs/overlay/copy_up.h"

#include <sys/param.h>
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
	struct statx original;
	struct timespec times[2]; /* as guests saw them when the copying began */
	uint64_t size;
	bool dense;	  /* every byte of it was written */
	bool has_content; /* all of it */
	bool is_metacopy;
	uint64_t reserved;
	struct wire_writer xattrs;
};

static int fill_content(struct copy *copy, struct scratch_file file, struct host_file source)
{
	const bool is_slow = copy->size > SLOW_COPY_BYTES;

	if (is_slow)
		vfs.guests.going_slow();

	const off_t written = scratch_fill_unless(is_slow ? vfs.guests.is_abandoned : NULL, file,
						  source.fd, (off_t)copy->size);

	if (written <= 0)
		return (int)written;
	copy->dense = (uint64_t)written == copy->size;
	/* Among the holes of a sparse file, those that a power cut has left could not be told. */
	return copy->dense || !journal_enabled(&vfs.journal) ? 0 : (int)checked(fsync(file.fd.raw));
}

static int fill(struct copy *copy, struct host_file source)
{
	scoped_scratch_file file = {HOST_FD_NONE};
	uint64_t backing = ++vfs.last_id;
	struct statx status;
	int err = scratch_create_content(vfs.scratch, backing, O_WRONLY, &file);

	if (err < 0)
		return err;
	copy->backing = backing;
	if (copy->size > 0)
		err = fill_content(copy, file, source);
	if (err == 0)
		err = scratch_set_times(vfs.scratch, backing, copy->times);
	if (err == 0)
		err = stat_descriptor(file.fd, &status);
	/* If the original is from this tick of the clock, a write might change neither time. */
	if (err == 0 && (copy->has_content || copy->size == 0) &&
	    !same_time(time_of(status.stx_ctime), time_of(status.stx_mtime)))
		copy->filled = time_of(status.stx_ctime);
	return err;
}

/* `source` is none if no content is wanted. It has the status `copy->original`. */
static int make_copy(struct node *node, struct host_file source, uint64_t length, struct copy *copy)
{
	const struct statx *status = &copy->original;

	copy->size = host_fd_valid(source.fd) ? MIN(status->stx_size, length) : 0;
	copy->has_content = host_fd_valid(source.fd) && copy->size == status->stx_size;

	const uint64_t bytes = MIN(status->stx_blocks * S_BLKSIZE, copy->size);
	int err = quota_reserve(bytes);

	if (err != 0)
		return err;
	copy->reserved = bytes;
	err = fill(copy, source);
	return err < 0 ? err : quota_note_writer(node, copy->backing);
}

static int copy_frozen(struct node *node, uint64_t length, struct copy *copy)
{
	const struct node_state state = node_state(node);
	scoped_scratch_file source = {HOST_FD_NONE};
	int err = scratch_peek(vfs.scratch, state.backing, &source)
			  ?: stat_descriptor(source.fd, &copy->original);

	copy->times[0] = state.attr.atime;
	copy->times[1] = time_of(copy->original.stx_mtime);
	if (err == 0)
		err = make_copy(node, (struct host_file){source.fd}, length, copy);
	if (!state.filled.tv_sec)
		copy->filled = (struct timespec){0}; /* it differs from the host's original */
	return err;
}

static int copy_regular(struct node *node, enum copy_content content, uint64_t length,
			struct copy *copy)
{
	scoped_pin pin = {HOST_FD_NONE};
	scoped_host_file source = {HOST_FD_NONE};
	struct statx *status = &copy->original;
	int err = lookup_pin_origin(node, &pin, status);
	const struct node_state state = node_state(node);

	if (err < 0 && !(state.is_metacopy && content == COPY_NO_CONTENT))
		return err;
	if (state.withheld)
		err = -EACCES;
	else
		err = content == COPY_NO_CONTENT ? 0 : withhold_open(node, pin, 0, &source, status);
	if (err == -EACCES && (content == COPY_CONTENT_IF_READABLE || content == COPY_METADATA))
		return 0;
	if (err < 0)
		return err;
	bases_outwait_tick(node, time_of(status->stx_ctime));
	err = state.is_metacopy ? 0 : host_read_xattrs(pin, &copy->xattrs);
	copy->is_metacopy = content == COPY_METADATA;
	if (err < 0 || copy->is_metacopy)
		return err;
	copy->times[0] = state.attr.atime;
	copy->times[1] = state.attr.mtime;
	return make_copy(node, source, length, copy);
}

/* Returns 1 if another thread has copied the file meanwhile. */
static int commit(struct node *node, const struct copy *copy)
{
	scoped_change(change);
	struct node_state *state = change_state(&change, node);
	struct entry *home = node->home;
	struct entry *origin = node->origin;
	struct blob *xattrs = NULL;
	const bool thaws = state->is_frozen;

	if (state->source != SOURCE_HOST && !((state->is_metacopy || thaws) && copy->backing))
		return 1;
	state->is_frozen = false;
	state->is_metacopy = copy->is_metacopy;
	state->backing = copy->backing;
	state->filled = copy->is_metacopy ? time_of(copy->original.stx_ctime) : copy->filled;
	state->withheld |= node->type == S_IFREG && !copy->backing && !copy->is_metacopy;
	durability_expect(state, copy->size, copy->dense);
	if (thaws)
		return node->overlay.dropped ? -ESTALE : change_commit(&change);
	if (state->source != SOURCE_HOST)
		return change_complete_metacopy(
			&change, node, copy->has_content ? &copy->original : NULL, copy->times[1]);
	if (copy->xattrs.size > 0) {
		xattrs = blob_create(copy->xattrs.data, copy->xattrs.size);
		if (!xattrs)
			return -ENOMEM;
	}
	change_xattrs(&change, node, xattrs);
	change.copies_content = copy->has_content;
	state->source = SOURCE_SCRATCH;
	node->lower.expires = 0;
	if (home->node == node)
		change_name(&change, home, node);
	if (origin != home && origin->node == node)
		change_name(&change, origin, node);
	if (change.name_count == 0 && !node->lower.shared)
		state->attr.links = 0;
	return change_commit(&change);
}

int copy_up_unlocked(struct node *node, enum copy_content content, uint64_t length)
{
	struct copy copy = {0};

	if (!copy_up_is_needed(node, content))
		return 0;

	int result = 0;

	if (node_state(node).is_frozen)
		result = copy_frozen(node, content == COPY_NO_CONTENT ? 0 : length, &copy);
	else if (node->type == S_IFREG)
		result = copy_regular(node, content, length, &copy);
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
