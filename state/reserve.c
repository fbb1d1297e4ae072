/*
 * The reserve is a row of files, so that it holds inodes too. Half of those that are left go at a
 * time, because the guest that is let in to clean up may fill the disk again instead.
 */
#include "state/reserve.h"

#include <fcntl.h>
#include <sys/param.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/directory.h"
#include "base/number.h"
#include "base/scoped.h"

enum {
	FILES = 32,
	FILE_BYTES = 256 << 10,
	SHARE_OF_DISK = 16, /* on a small one, the reserve is no more than this part */
};

struct room {
	uint64_t bytes;
	uint64_t inodes;
	uint64_t reserve_bytes; /* of a whole reserve */
};

static bool measure(const struct state *state, struct room *out)
{
	struct statvfs disk;

	if (state->is_read_only || fstatvfs(state->directory.raw, &disk) < 0 || disk.f_blocks == 0)
		return false;
	*out = (struct room){
		.bytes = (uint64_t)disk.f_bavail * disk.f_frsize,
		.inodes = disk.f_files ? disk.f_favail : UINT64_MAX, /* Btrfs counts none */
		.reserve_bytes = MIN((uint64_t)FILES * FILE_BYTES,
				     (uint64_t)disk.f_blocks * disk.f_frsize / SHARE_OF_DISK),
	};
	return true;
}

static bool release(const struct state *state)
{
	scoped_fd directory = HOST_FD_NONE;
	scoped_list names = {0};

	if (directory_open(state->directory, STATE_RESERVE, &directory) < 0 ||
	    directory_list(directory, &names) < 0)
		return false;

	size_t due = (names.count + 1) / 2;
	bool released = false;

	/* The last goes first, since its presence says that the reserve is whole. */
	for (uint64_t number = FILES; number > 0 && due > 0; number--) {
		if (unlinkat(directory.raw, decimal(number).text, 0) == 0) {
			released = true;
			due--;
		}
	}
	/* Some file systems free the blocks only at their next commit. */
	if (released)
		fsync(directory.raw);
	return released;
}

/* Nothing is written, so it takes no time. A file system that cannot do that gets no reserve. */
static void fill(const struct state *state, uint64_t bytes)
{
	scoped_free char *last = text_format(STATE_RESERVE "/%d", FILES);
	scoped_fd directory = HOST_FD_NONE;

	if (faccessat(state->directory.raw, last, F_OK, 0) == 0 ||
	    directory_make(state->directory, STATE_RESERVE, &directory) < 0)
		return;
	for (uint64_t number = 1; number <= FILES; number++) {
		scoped_fd file = HOST_FD_NONE;

		if (host_fd_open_at(directory, decimal(number).text,
				    O_WRONLY | O_CREAT | O_NOFOLLOW, &file) < 0 ||
		    (fallocate(file.raw, FALLOC_FL_KEEP_SIZE, 0, (off_t)(bytes / FILES)) < 0 &&
		     errno != EOPNOTSUPP))
			return;
	}
}

static bool is_nearly_full(const struct room *room)
{
	return room->bytes < room->reserve_bytes / 8 || room->inodes < FILES / 4;
}

void reserve_make_room(const struct state *state)
{
	struct room room;

	if (measure(state, &room) && is_nearly_full(&room))
		release(state);
}

void reserve_maintain(const struct state *state)
{
	struct room room;

	if (!measure(state, &room))
		return;
	if (is_nearly_full(&room))
		release(state);
	else if (room.bytes > 3 * room.reserve_bytes && room.inodes > 3 * FILES)
		fill(state, room.reserve_bytes);
}

bool reserve_answers(const struct state *state, int err)
{
	return (err == -ENOSPC || err == -EDQUOT) && release(state);
}
