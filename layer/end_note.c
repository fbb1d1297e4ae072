#include "layer/end_note.h"

#include <fcntl.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/replace.h"
#include "layer/recovery.h"

#define FILE_NAME "journal.end"

enum {
	TAIL_BYTES = 64,
	MOST_BYTES = 64,
};

/* The hash of the last bytes before `size`, as far as the file has them. */
static uint64_t hash_tail(struct host_fd journal, uint64_t size)
{
	char tail[TAIL_BYTES];
	const size_t wanted = MIN(size, sizeof(tail));
	const ssize_t length = pread(journal.raw, tail, wanted, (off_t)(size - wanted));

	return hash_bytes(tail, (size_t)MAX(length, 0), 0);
}

static uint64_t birth_ns(const struct statx *status)
{
	return status->stx_mask & STATX_BTIME
		       ? (uint64_t)status->stx_btime.tv_sec * 1000000000 + status->stx_btime.tv_nsec
		       : 0;
}

static int open_journal(struct host_fd sandbox, struct host_fd *out, struct statx *status)
{
	const int err = host_fd_open_at(sandbox, JOURNAL_NAME, O_RDONLY | O_NOFOLLOW, out);

	return err < 0 ? err : stat_descriptor(*out, status);
}

void end_note_write(struct host_fd sandbox)
{
	scoped_fd journal = HOST_FD_NONE;
	scoped_writer note = {0};
	struct statx status;

	if (open_journal(sandbox, &journal, &status) != 0)
		return;
	wire_put_u64(&note, status.stx_ino);
	wire_put_u64(&note, birth_ns(&status));
	wire_put_u64(&note, status.stx_size);
	wire_put_u64(&note, hash_tail(journal, status.stx_size));
	if (!note.failed)
		file_replace(sandbox, FILE_NAME, note.data, note.size, false);
}

void end_note_remove(struct host_fd sandbox)
{
	unlinkat(sandbox.raw, FILE_NAME, 0);
}

bool end_note_shows_loss(struct host_fd sandbox)
{
	scoped_fd file = HOST_FD_NONE;
	scoped_fd journal = HOST_FD_NONE;
	scoped_free char *bytes = NULL;
	struct statx status;

	if (host_fd_open_at(sandbox, FILE_NAME, O_RDONLY | O_NOFOLLOW | O_NONBLOCK, &file) < 0)
		return false;

	const ssize_t length = host_fd_read_all(file, MOST_BYTES, &bytes);
	struct wire_reader note = {(const uint8_t *)bytes, (size_t)MAX(length, 0), false};
	const uint64_t inode = wire_get_u64(&note);
	const uint64_t birth = wire_get_u64(&note);
	const uint64_t size = wire_get_u64(&note);
	const uint64_t hash = wire_get_u64(&note);
	const int err = open_journal(sandbox, &journal, &status);

	if (note.failed || inode == 0 || err != 0)
		return !note.failed && inode != 0 && err == -ENOENT;
	return inode == status.stx_ino && birth % 1000000000 != 0 && birth == birth_ns(&status) &&
	       hash != hash_tail(journal, size) &&
	       recovery_interruption(sandbox) == INTERRUPTION_NONE;
}
