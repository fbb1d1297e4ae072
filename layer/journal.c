#include "layer/journal.h"

#include <endian.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/hash.h"

static const struct {
	char magic[sizeof(JOURNAL_MAGIC) - 1];
	uint8_t version[4];
} file_header = {JOURNAL_MAGIC, {JOURNAL_VERSION}};

struct frame_header {
	uint32_t size;
	uint32_t size_inverted; /* so that a damaged size is not taken for a cut-off frame */
	uint64_t checksum;
};

int journal_take_frame(struct journal *journal, struct wire_reader *file, record_reader *take,
		       void *self)
{
	const uint32_t size = wire_get_u32(file);
	const uint32_t size_inverted = wire_get_u32(file);
	const uint64_t checksum = wire_get_u64(file);
	struct wire_reader frame = {wire_get_raw(file, size), size, false};
	struct record record = {.type = RECORD_MARK};
	int err = 0;

	if (file->failed || size != ~size_inverted || hash_bytes(frame.next, size, 0) != checksum)
		return -EBADMSG;
	if (size == 0) {
		journal->last_mark = journal->size;
		err = take(self, &record);
	}
	while (err == 0 && frame.left > 0)
		err = record_decode(&frame, journal->version, journal->size, &record)
			      ?: take(self, &record);
	if (err == 0)
		journal->size += JOURNAL_FRAME_HEADER_BYTES + size;
	return err;
}

int journal_write_header(struct journal *journal)
{
	journal->size = JOURNAL_HEADER_BYTES;
	journal->unsynced = true;
	return host_fd_write_all(journal->file, &file_header, sizeof(file_header));
}

static int replay(struct journal *journal, size_t size, record_reader *take, void *self)
{
	void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, journal->file.raw, 0);

	if (bytes == MAP_FAILED)
		return last_error();

	struct wire_reader file = {bytes, size, false};
	const void *header = wire_get_raw(&file, sizeof(file_header));
	int err = header && memcmp(header, &file_header, sizeof(file_header)) == 0 ? 0 : -EBADMSG;

	journal->version = JOURNAL_VERSION;
	journal->size = JOURNAL_HEADER_BYTES;
	journal->unsynced = true;
	while (err == 0 && file.left > 0)
		err = journal_take_frame(journal, &file, take, self);
	munmap(bytes, size);
	return err;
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
		return journal_write_header(journal);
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
	if (journal_enabled(journal))
		record_encode(record, journal->last_mark, &journal->pending);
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
