#include "vfs/locks/mirrors.h"

#include "base/monotonic.h"
#include "vfs/lower/databases.h"
#include "vfs/overlay/copy_up.h"
#include "vfs/overlay/stale_fds.h"
#include "vfs/overlay/stale_maps.h"
#include "vfs/tree/credentials.h"

enum {
	MIRROR_LIMIT = 64,
	SNAPSHOT_AT_MS = 1000,
	MOST_SNAPSHOT_BYTES = 64 << 20, /* what can be copied in the rest of a turn */
};

static struct mirror {
	struct node *node; /* pinned; NULL if the slot is free */
	struct hold hold;
	bool is_empty;
	bool wants_snapshot;
} mirrors[MIRROR_LIMIT];

static size_t mirror_count;

bool mirror_is_needed(const struct descriptor *descriptor)
{
	return descriptor_is_of_host(descriptor) && !descriptor->node->mount->is_image &&
	       !node_state(descriptor->node).is_frozen;
}

static struct mirror *find(struct file_id file)
{
	for (size_t i = 0; mirror_count > 0 && i < MIRROR_LIMIT; i++) {
		if (mirrors[i].node && same_file(node_file_id(mirrors[i].node), file))
			return &mirrors[i];
	}
	return NULL;
}

static int open_hold(const struct descriptor *descriptor, struct hold *out)
{
	scoped_pin pin = {HOST_FD_NONE};
	const int err = descriptor_pin_same(descriptor, &pin);

	return err < 0 ? err : hold_open(pin, out);
}

static int add(const struct descriptor *descriptor, struct mirror **out)
{
	const uint64_t size = descriptor->real.stx_size;
	struct mirror *mirror = mirrors;

	if (mirror_count == MIRROR_LIMIT)
		return MIRROR_NEEDS_COPY;
	while (mirror->node)
		mirror++;
	*mirror = (struct mirror){.hold = HOLD_NONE,
				  .is_empty = size == 0,
				  .wants_snapshot = size > 0 && size <= MOST_SNAPSHOT_BYTES &&
						    may_change(descriptor->node) == 0};

	const int err = open_hold(descriptor, &mirror->hold);

	if (err < 0)
		return err;
	mirror->node = node_pin(descriptor->node);
	mirror_count++;
	*out = mirror;
	return 0;
}

int mirror_lock(const struct descriptor *descriptor, struct lock_span span)
{
	struct mirror *mirror = find(descriptor_file(descriptor));
	int err = mirror ? 0 : add(descriptor, &mirror);

	if (err == 0)
		err = mirror->node->use.spoiled ? -EAGAIN : hold_lock(&mirror->hold, span, false);
	if (err != 0)
		return err;
	/* With a log, the host writes to a database under locks that lie in another file. */
	if (span.first == SQLITE_SHARED.first && may_change(descriptor->node) == 0 &&
	    sqlite_mode_of(mirror->hold.file.fd) == SQLITE_WITH_WAL)
		return MIRROR_NEEDS_COPY;
	/* A copy that another thread has just made may be older than what this lock has found. */
	return node_state(descriptor->node).backing ? MIRROR_NEEDS_COPY : 0;
}

void mirror_unlock(struct file_id file, struct lock_span span)
{
	struct mirror *mirror = find(file);

	if (mirror)
		hold_unlock(&mirror->hold, span);
}

static void end(struct mirror *mirror)
{
	hold_close(&mirror->hold);
	mirror->node->use.spoiled = false;
	node_unpin(move_pointer(&mirror->node));
	mirror_count--;
}

size_t mirrors_retain(bool (*is_locked)(struct file_id file))
{
	for (size_t i = 0; mirror_count > 0 && i < MIRROR_LIMIT; i++) {
		if (mirrors[i].node && !is_locked(node_file_id(mirrors[i].node)))
			end(&mirrors[i]);
	}
	return mirror_count;
}

bool mirror_finds_writer(const struct descriptor *descriptor, struct lock_span *span)
{
	scoped_hold hold = HOLD_NONE;

	return open_hold(descriptor, &hold) == 0 && hold_finds_lock(&hold, F_RDLCK, span);
}

struct node *mirrors_check(bool *is_stale)
{
	for (struct mirror *mirror = mirrors; mirror < mirrors + MIRROR_LIMIT; mirror++) {
		struct node *node = mirror->node;
		const struct hold *hold = &mirror->hold;

		if (!node || (!hold->lapsed &&
			      (!hold->began || monotonic_ms() < hold->began + SNAPSHOT_AT_MS)))
			continue;

		if (!mirror->is_empty && hold_is_broken(hold)) {
			if (!atomic_exchange(&node->use.spoiled, true)) {
				stale_maps_add(node);
				*is_stale = true;
			}
		} else if (mirror->wants_snapshot) {
			mirror->wants_snapshot = false;
			return node;
		} else if (hold->lapsed && (mirror->is_empty || node_state(node).backing)) {
			end(mirror);
		}
	}
	return NULL;
}

bool mirror_snapshot(struct node *node)
{
	node->use.mirror_ends = true;

	const int err = copy_up(node, COPY_CONTENT);

	node->use.mirror_ends = false;
	if (err == 0)
		stale_maps_add(node);
	return err == 0;
}
