#include "layer/recovery.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/param.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/directory.h"
#include "base/hash.h"
#include "base/readdir.h"
#include "base/replace.h"
#include "base/text.h"
#include "layer/frozen_place.h"

#define MOUNT_FILE "info.mount"
#define BOOT_ID_PATH "/proc/sys/kernel/random/boot_id"

enum {
	STATX_UNIQUE_MOUNT = 0x4000, /* STATX_MNT_ID_UNIQUE, since Linux 6.8 */
	SECTOR_BYTES = 512,
	MOST_BYTES = 1 << 30,
	/* No kernel holds a new file back for as long as this. */
	LONGEST_WRITEBACK_SECONDS = 600,
};

static char *describe_mount(struct host_fd sandbox, bool *is_unique)
{
	scoped_free char *boot = NULL;
	struct statx status = {0};

	file_read((struct host_fd){AT_FDCWD}, BOOT_ID_PATH, MOST_BYTES, &boot);
	statx(sandbox.raw, "", AT_EMPTY_PATH, STATX_MNT_ID | STATX_UNIQUE_MOUNT, &status);
	*is_unique = boot && (status.stx_mask & STATX_UNIQUE_MOUNT);
	return text_format("%s%llu\n", boot ? boot : "", (unsigned long long)status.stx_mnt_id);
}

/* If a power cut loses this file's content, it differs, as it should. */
int recovery_note_mount(struct host_fd sandbox)
{
	bool is_unique;
	scoped_free char *mount = describe_mount(sandbox, &is_unique);

	return file_replace(sandbox, MOUNT_FILE, mount, strlen(mount), false);
}

enum interruption recovery_interruption(struct host_fd sandbox)
{
	bool is_unique;
	scoped_free char *now = describe_mount(sandbox, &is_unique);
	scoped_free char *then = NULL;

	/* A sandbox without the file has no marks either, and so nothing to go by. */
	if (file_read(sandbox, MOUNT_FILE, MOST_BYTES, &then) < 0)
		return INTERRUPTION_NONE;
	if (!text_equal(then, now))
		return INTERRUPTION_POSSIBLE;
	/* A run has dealt with any loss, and has had no power cut since. */
	return is_unique || directory_is_in_use(sandbox) ? INTERRUPTION_NONE
							 : INTERRUPTION_UNLIKELY;
}

static bool all_zero(const char *bytes, size_t size)
{
	return size == 0 || (bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0);
}

void recovery_put_mark(struct wire_writer *out)
{
	wire_put_u32(out, 0);
	wire_put_u32(out, UINT32_MAX);
	wire_put_u64(out, hash_bytes("", 0, 0));
}

/* The first mark among bytes that need not be whole frames; or NULL. */
static const char *find_mark(const char *bytes, size_t size)
{
	scoped_writer mark = {0};

	recovery_put_mark(&mark);
	return memmem(bytes, size, must_have(mark.failed ? NULL : mark.data), mark.size);
}

static int find_blank_info(void *self, const struct dir_name *found)
{
	const struct host_fd *sandbox = self;
	const char *name = found->name;
	scoped_free char *bytes = NULL;

	if (!text_starts(name, "info") || text_equal(name, MOUNT_FILE) ||
	    text_equal(name, "info.command") || strstr(name, ".new"))
		return 0;

	const ssize_t size = file_read(*sandbox, name, MOST_BYTES, &bytes);

	return size >= 0 && all_zero(bytes, (size_t)size);
}

/* Whether all that it holds was written within moments of its making. */
static bool was_short_lived(struct host_fd sandbox)
{
	struct statx directory;
	struct stat journal = {0};

	fstatat(sandbox.raw, JOURNAL_NAME, &journal, AT_SYMLINK_NOFOLLOW);
	return stat_descriptor(sandbox, &directory) == 0 &&
	       (!(directory.stx_mask & STATX_BTIME) ||
		MAX(journal.st_mtime, directory.stx_mtime.tv_sec) - directory.stx_btime.tv_sec <
			LONGEST_WRITEBACK_SECONDS);
}

bool recovery_was_never_stored(struct host_fd sandbox)
{
	const bool has_info = faccessat(sandbox.raw, "info", F_OK, 0) == 0;
	scoped_free char *journal = NULL;

	if (!has_info && faccessat(sandbox.raw, SCRATCH_DIRECTORY, F_OK, 0) < 0 && errno == ENOENT)
		return true;
	if (recovery_interruption(sandbox) != INTERRUPTION_POSSIBLE || !was_short_lived(sandbox) ||
	    (has_info && readdir_each(sandbox, find_blank_info, &sandbox) <= 0))
		return false;

	const ssize_t size = file_read(sandbox, JOURNAL_NAME, MOST_BYTES, &journal);

	return size == -ENOENT || (size >= 0 && !find_mark(journal, (size_t)size));
}

bool recovery_misses_journal(struct host_fd sandbox)
{
	struct stat journal = {0};

	/* Only a run that keeps a journal notes its mount. */
	if (faccessat(sandbox.raw, MOUNT_FILE, F_OK, 0) < 0 ||
	    faccessat(sandbox.raw, SCRATCH_DIRECTORY, F_OK, 0) < 0 ||
	    (directory_is_empty(sandbox, SCRATCH_DIRECTORY) && !frozen_find_link(sandbox)))
		return false;
	/* A run may have started since the caller looked. */
	fstatat(sandbox.raw, JOURNAL_NAME, &journal, AT_SYMLINK_NOFOLLOW);
	return journal.st_size == 0 && (recovery_interruption(sandbox) != INTERRUPTION_POSSIBLE ||
					!was_short_lived(sandbox));
}

/* What was not written reads as zeros, from the end of an earlier frame or a sector's start. */
static bool starts_a_gap(const char *journal, size_t size, size_t offset)
{
	return all_zero(journal + offset, MIN(size - offset, SECTOR_BYTES - offset % SECTOR_BYTES));
}

bool recovery_is_torn(const char *journal, size_t size, size_t offset)
{
	struct wire_reader frame = {.next = (const uint8_t *)journal + offset,
				    .left = size - offset};
	const size_t end = MIN(size, offset + JOURNAL_FRAME_HEADER_BYTES + wire_get_u32(&frame));
	const char *mark = find_mark(journal + offset, size - offset);

	/* The sync of the last mark may have been under way, but those before it had ended. */
	if (mark && find_mark(mark + 1, (size_t)(journal + size - mark - 1)))
		return false;
	for (size_t at = offset; at < end; at += SECTOR_BYTES - at % SECTOR_BYTES) {
		if (starts_a_gap(journal, size, at))
			return true;
	}
	return false;
}

/* Some file systems, and some programs that copy files, turn written zeros into holes. */
static bool has_true_holes(struct scratch_file file, const struct statx *status,
			   const struct expectation *expected)
{
	struct statfs system;

	if ((status->stx_mask & STATX_BTIME) && status->stx_btime.tv_sec > expected->time + 1)
		return false;
	return fstatfs(file.fd.raw, &system) == 0 &&
	       (system.f_type == EXT4_SUPER_MAGIC || system.f_type == XFS_SUPER_MAGIC ||
		system.f_type == BTRFS_SUPER_MAGIC || system.f_type == F2FS_SUPER_MAGIC ||
		system.f_type == OVERLAYFS_SUPER_MAGIC);
}

/* Returns 1 if the file falls short of what is expected. */
static int check_backing(struct layer *layer, const struct layer_node *node)
{
	const struct node_state *state = &node->state;
	const struct expectation *expected = &state->expected;
	scoped_scratch_file file = {HOST_FD_NONE};
	struct statx status;
	int err = scratch_open(layer->scratch, scratch_content(state->backing), O_RDONLY, &file);

	if (err == 0)
		err = stat_descriptor(file.fd, &status);
	if (err != 0)
		return err;
	if (status.stx_size < expected->size)
		return 1;
	/* Room that a guest has reserved and never written turns into a hole at a restart. */
	if (!node->origin && !state->filled.tv_sec &&
	    status.stx_blocks * S_BLKSIZE >= expected->size)
		return 0;
	return expected->dense && expected->size > 0 && has_true_holes(file, &status, expected) &&
	       (uint64_t)lseek(file.fd.raw, 0, SEEK_HOLE) < expected->size;
}

bool recovery_finds_unwritten(struct layer *layer, const struct layer_node *node)
{
	return state_is_expected(&node->state, layer->last_mark) && check_backing(layer, node) > 0;
}

uint64_t recovery_first_loss(struct layer *layer, enum interruption interruption, time_t written)
{
	uint64_t first = 0;

	for_each_layer_node(node, layer) {
		const struct expectation *expected = &node->state.expected;

		if (node->names == 0 || !state_is_expected(&node->state, layer->last_mark) ||
		    (first && first <= expected->offset))
			continue;

		const int result = check_backing(layer, node);

		/* Any other missing file is damage, which must not undo the work after it. */
		if (result > 0 || (result == -ENOENT && interruption == INTERRUPTION_POSSIBLE &&
				   written - expected->time < LONGEST_WRITEBACK_SECONDS))
			first = expected->offset;
	}
	return first;
}

static bool never_arrived(struct layer *layer, const struct layer_node *node)
{
	struct statx status;

	return node && !node->origin && node->state.backing > layer->synced_id &&
	       !state_is_expected(&node->state, layer->last_mark) &&
	       scratch_stat(layer->scratch, scratch_content(node->state.backing), &status) ==
		       -ENOENT;
}

bool recovery_drop_missing(struct layer *layer)
{
	bool dropped = false;

	for_each_layer_node(parent, layer) {
		for_each_layer_entry(entry, parent) {
			if (!entry->changed || !never_arrived(layer, entry->node))
				continue;
			/* Such a file has replaced nothing, or it would have been expected. */
			layer_set_name(entry, NULL,
				       (struct record_name){.changed = entry->anchor != NULL});
			dropped = true;
		}
	}
	return dropped;
}
