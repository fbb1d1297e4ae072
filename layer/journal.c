#include "layer/journal.h"

#include <endian.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/hash.h"

#define REWRITE_NAME "journal.new"

enum {
	MAGIC_SIZE = sizeof(JOURNAL_MAGIC) - 1,
	SLACK_BYTES = 16 << 20,
	REWRITTEN_FRAME_BYTES = 1 << 20,
};

struct frame_header {
	uint32_t size;
	uint32_t size_inverted; /* so that a damaged size is not taken for a cut-off frame */
	uint64_t checksum;
};

static bool all_zero(const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		if (bytes[i] != 0)
			return false;
	}
	return true;
}

/* Returns 1 with a frame, or 0 at the end. After a power cut, the end may be filled with zeros. */
static int next_frame(struct wire_reader *file, struct wire_reader *frame)
{
	uint32_t size = wire_get_u32(file);
	uint32_t size_inverted = wire_get_u32(file);
	uint64_t checksum = wire_get_u64(file);

	if (file->failed)
		return 0;
	if (size != ~size_inverted)
		return all_zero(file->next, file->left) ? 0 : -EBADMSG;

	const uint8_t *bytes = wire_get_raw(file, size);

	if (!bytes)
		return 0;
	if (hash_bytes(bytes, size, 0) == checksum) {
		*frame = (struct wire_reader){.next = bytes, .left = size};
		return 1;
	}
	/* Every frame ends in a byte that is not zero. */
	return size > 0 && all_zero(bytes + size - 1, file->left + 1) ? 0 : -EBADMSG;
}

static int read_frame(struct journal *journal, struct wire_reader frame, record_reader *take,
		      void *self)
{
	struct record record = {.type = RECORD_MARK};
	int err = 0;

	if (frame.left == 0) {
		journal->last_mark = journal->size;
		return take(self, &record);
	}
	while (err == 0 && frame.left > 0) {
		err = record_decode(&frame, journal->version, journal->size, &record);
		if (err == 0)
			err = take(self, &record);
	}
	return err;
}

int journal_parse_frame(const void *bytes, size_t size, record_reader *take, void *self)
{
	struct wire_reader frame;

	if (next_frame(&(struct wire_reader){bytes, size, false}, &frame) <= 0 || frame.left == 0)
		return -EBADMSG;
	return read_frame(&(struct journal){.version = JOURNAL_VERSION}, frame, take, self);
}

int journal_parse(struct journal *journal, const void *bytes, size_t size, record_reader *take,
		  void *self)
{
	struct wire_reader file = {.next = bytes, .left = size};
	const void *magic = wire_get_raw(&file, MAGIC_SIZE);
	uint32_t version = wire_get_u32(&file);

	if (file.failed || memcmp(magic, JOURNAL_MAGIC, MAGIC_SIZE) != 0 || version == 0)
		return -EBADMSG;
	if (version > JOURNAL_VERSION)
		return -EPROTONOSUPPORT;
	journal->version = version;
	for (;;) {
		struct wire_reader frame;

		journal->size = size - file.left;

		int result = next_frame(&file, &frame);

		if (result <= 0)
			return result;
		result = read_frame(journal, frame, take, self);
		if (result < 0)
			return result;
	}
}

static int write_header(struct journal *journal)
{
	uint8_t header[JOURNAL_HEADER_BYTES] = JOURNAL_MAGIC;

	header[MAGIC_SIZE] = JOURNAL_VERSION;
	journal->size = JOURNAL_HEADER_BYTES;
	journal->unsynced = true;
	return host_fd_write_all(journal->file, header, sizeof(header));
}

static int replay(struct journal *journal, size_t size, record_reader *take, void *self)
{
	void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, journal->file.raw, 0);

	if (bytes == MAP_FAILED)
		return last_error();

	const int err = journal_parse(journal, bytes, size, take, self);

	munmap(bytes, size);
	journal->unsynced = true;
	journal->has_partial_frame = journal->size < size;
	return err == 0 && journal->version < JOURNAL_VERSION ? -EPROTONOSUPPORT : err;
}

int journal_open(struct journal *journal, struct host_fd directory, record_reader *take, void *self)
{
	struct stat status;
	int err = host_fd_open_at(directory, JOURNAL_NAME, O_RDWR | O_CREAT | O_NOFOLLOW,
				  &journal->file);

	if (err < 0)
		return err;
	journal->directory = directory;
	if (fstat(journal->file.raw, &status) < 0)
		return last_error();
	if (status.st_size == 0)
		return write_header(journal);
	return replay(journal, (size_t)status.st_size, take, self);
}

void journal_close(struct journal *journal)
{
	host_fd_close(&journal->file);
	wire_writer_free(&journal->pending);
}

static int write_frame(struct journal *journal)
{
	struct wire_writer *pending = &journal->pending;
	struct frame_header header = {
		.size = htole32((uint32_t)pending->size),
		.size_inverted = htole32(~(uint32_t)pending->size),
		.checksum = htole64(hash_bytes(pending->data, pending->size, 0)),
	};
	const struct iovec parts[] = {{&header, sizeof(header)}, {pending->data, pending->size}};
	size_t size = sizeof(header) + pending->size;

	/* A shorter frame written over a partial one would leave what looks like damage. */
	if (journal->has_partial_frame && ftruncate(journal->file.raw, (off_t)journal->size) < 0)
		return last_error();

	const long written = checked(pwritev(journal->file.raw, parts, 2, (off_t)journal->size));

	journal->has_partial_frame = written != (long)size;
	if (journal->has_partial_frame)
		return written < 0 ? (int)written : -ENOSPC;
	journal->size += size;
	journal->unsynced = true;
	pending->size = 0;
	return 0;
}

int journal_flush(struct journal *journal)
{
	if (journal->pending.failed)
		return -ENOMEM;
	return journal->pending.size == 0 ? 0 : write_frame(journal);
}

void journal_add(struct journal *journal, const struct record *record)
{
	if (!journal_enabled(journal) || journal->rewrite_error)
		return;
	record_encode(record, journal->last_mark, &journal->pending);
	if (journal->is_rewrite && journal->pending.size >= REWRITTEN_FRAME_BYTES)
		journal->rewrite_error = journal_flush(journal);
}

int journal_begin_frozen(struct journal *journal, const struct frozen_layer *layer)
{
	if (layer->id)
		journal_add(journal, &(struct record){.type = RECORD_FROZEN, .frozen = *layer});
	return journal_flush(journal);
}

int journal_sync(struct journal *journal)
{
	int err = journal_flush(journal);

	if (err < 0 || !journal->unsynced)
		return err;
	err = write_frame(journal);
	if (err < 0)
		return err;
	journal->last_mark = journal->size - JOURNAL_FRAME_HEADER_BYTES;
	if (fdatasync(journal->file.raw) < 0)
		return last_error();
	journal->unsynced = false;
	return 0;
}

bool journal_bloated(const struct journal *journal)
{
	return journal->size > 2 * journal->size_when_rewritten + SLACK_BYTES;
}

static int fill_replacement(struct journal *fresh, int (*fill)(void *self, struct journal *fresh),
			    void *self)
{
	int dir = fresh->directory.raw;
	int err = host_fd_open_at(fresh->directory, REWRITE_NAME,
				  O_RDWR | O_CREAT | O_TRUNC | O_NOFOLLOW, &fresh->file);

	if (err == 0)
		err = write_header(fresh);
	if (err == 0)
		err = fill(self, fresh);
	if (err == 0)
		err = fresh->rewrite_error ? fresh->rewrite_error : journal_sync(fresh);
	if (err == 0)
		err = (int)checked(renameat(dir, REWRITE_NAME, dir, JOURNAL_NAME));
	return err;
}

int journal_rewrite(struct journal *journal, int (*fill)(void *self, struct journal *fresh),
		    void *self)
{
	struct journal fresh = {
		.directory = journal->directory, .file = HOST_FD_NONE, .is_rewrite = true};
	int err = fill_replacement(&fresh, fill, self);

	if (err < 0) {
		unlinkat(journal->directory.raw, REWRITE_NAME, 0);
		journal_close(&fresh);
	} else {
		journal_close(journal);
		*journal = fresh;
		journal->is_rewrite = false;
		/* Later frames go to the new file, so its name must not be lost in a power cut. */
		err = (int)checked(fsync(journal->directory.raw));
	}
	journal->size_when_rewritten = journal->size;
	return err;
}
