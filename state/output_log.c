/*
 * The file is a count of all bytes so far, and then a ring. The count is raised after the bytes are
 * written. The ring has room for one chunk more than is kept, so a write that is under way touches
 * nothing that a reader may take.
 */
#include "state/output_log.h"

#include <endian.h>
#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/replace.h"
#include "base/scoped.h"
#include "base/text.h"

#define OUTPUT_FILE "output"
#define STATUS_FILE "output.status"

enum {
	RING_BYTES = OUTPUT_LOG_KEPT + OUTPUT_LOG_CHUNK,
	LARGEST_STATUS = 1 << 20,
};

static off_t offset_of(uint64_t position)
{
	return (off_t)(sizeof(uint64_t) + position % RING_BYTES);
}

static size_t until_wrap(uint64_t position, uint64_t size)
{
	return MIN(size, RING_BYTES - position % RING_BYTES);
}

void output_log_remove(struct host_fd sandbox)
{
	unlinkat(sandbox.raw, STATUS_FILE, 0);
	unlinkat(sandbox.raw, OUTPUT_FILE, 0);
}

int output_log_create(struct host_fd sandbox, struct output_log *out)
{
	out->position = 0;
	return host_fd_open_at(sandbox, OUTPUT_FILE, O_WRONLY | O_CREAT | O_EXCL, &out->file);
}

int output_log_append(struct output_log *log, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		const long written = checked(pwrite(log->file.raw, (const uint8_t *)bytes + done,
						    until_wrap(log->position, size - done),
						    offset_of(log->position)));

		if (written < 0)
			return (int)written;
		done += (size_t)written;
		log->position += (size_t)written;
	}

	const uint64_t total = htole64(log->position);

	return pwrite(log->file.raw, &total, sizeof(total), 0) < 0 ? last_error() : 0;
}

int output_log_write_status(struct host_fd sandbox, const json_t *status)
{
	scoped_free char *text = must_have(json_dumps(status, JSON_REAL_PRECISION(15)));

	return file_replace(sandbox, STATUS_FILE, text, strlen(text), false);
}

int output_log_open(struct host_fd sandbox, struct output_log *out)
{
	out->position = 0;
	return host_fd_open_at(sandbox, OUTPUT_FILE, O_RDONLY, &out->file);
}

uint64_t output_log_total(const struct output_log *log)
{
	uint64_t total = 0;

	return pread(log->file.raw, &total, sizeof(total), 0) == sizeof(total) ? le64toh(total) : 0;
}

static void catch_up(struct output_log *log, uint64_t total, uint64_t *skipped)
{
	if (total <= log->position + OUTPUT_LOG_KEPT)
		return;
	*skipped += total - OUTPUT_LOG_KEPT - log->position;
	log->position = total - OUTPUT_LOG_KEPT;
}

ssize_t output_log_read(struct output_log *log, uint8_t bytes[OUTPUT_LOG_CHUNK], uint64_t *skipped)
{
	const uint64_t total = output_log_total(log);

	catch_up(log, total, skipped);
	if (total <= log->position)
		return 0;

	const uint64_t start = log->position;
	const long got = checked(pread(log->file.raw, bytes,
				       until_wrap(start, MIN(total - start, OUTPUT_LOG_CHUNK)),
				       offset_of(start)));

	if (got <= 0)
		return got;
	/* The start of the chunk may have been overwritten while it was read. */
	catch_up(log, output_log_total(log), skipped);

	const size_t spoiled = MIN(log->position - start, (size_t)got);

	memmove(bytes, bytes + spoiled, (size_t)got - spoiled);
	log->position += (size_t)got - spoiled;
	return spoiled < (size_t)got ? got - (ssize_t)spoiled : -EAGAIN;
}

json_t *output_log_read_status(struct host_fd sandbox)
{
	scoped_fd file = HOST_FD_NONE;
	scoped_free char *text = NULL;

	return host_fd_open_at(sandbox, STATUS_FILE, O_RDONLY, &file) == 0 &&
			       host_fd_read_all(file, LARGEST_STATUS, &text) > 0
		       ? json_loads(text, 0, NULL)
		       : NULL;
}
