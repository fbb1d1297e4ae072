#include "mcp/sandbox/capture.h"

#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/escape.h"
#include "base/text.h"

enum {
	/* The largest pipe that a guest can usually have. More would starve the other calls. */
	MOST_AT_ONCE = 1 << 20
};

int capture_open(struct capture *capture, struct host_fd *writer)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return last_error();
	capture->pipe.raw = ends[0];
	writer->raw = ends[1];
	return (int)checked(fcntl(ends[0], F_SETFL, O_NONBLOCK));
}

void capture_add(struct capture *capture, const void *bytes, size_t size)
{
	const size_t first = MIN(size, CAPTURE_BYTES - capture->start.size);
	struct wire_writer *end = &capture->end;

	capture->size += size;
	wire_put_raw(&capture->start, bytes, first);
	wire_put_raw(end, (const char *)bytes + first, size - first);
	must_have(capture->start.failed || end->failed ? NULL : capture);
	if (end->size > CAPTURE_BYTES) {
		memmove(end->data, end->data + end->size - CAPTURE_BYTES, CAPTURE_BYTES);
		end->size = CAPTURE_BYTES;
	}
}

void capture_read(struct capture *capture)
{
	char bytes[65536];

	for (long taken = 0; host_fd_valid(capture->pipe) && taken <= MOST_AT_ONCE;) {
		const long size = checked(read(capture->pipe.raw, bytes, sizeof(bytes)));

		if (size == -EAGAIN)
			return;
		if (size <= 0) {
			host_fd_close(&capture->pipe);
			return;
		}
		capture_add(capture, bytes, (size_t)size);
		capture->total += (uint64_t)size;
		taken += size;
	}
}

void capture_bytes(const struct capture *capture, struct wire_writer *out)
{
	const uint64_t missing = capture->size - capture->start.size - capture->end.size;

	wire_put_raw(out, capture->start.data, capture->start.size);
	if (missing > 0)
		wire_print(out, "\n[%ju bytes left out]\n", (uintmax_t)missing);
	wire_put_raw(out, capture->end.data, capture->end.size);
	must_have(out->failed ? NULL : out);
}

bool capture_contains(const struct capture *capture, const char *text)
{
	scoped_writer all = {0};

	capture_bytes(capture, &all);
	return memmem(all.data, all.size, text, strlen(text));
}

/* The length of the character that the bytes end in the middle of, so far; or 0. */
static size_t unfinished_length(const uint8_t *bytes, size_t size)
{
	for (size_t length = 1; length <= MIN(size, 3); length++) {
		const uint8_t first = bytes[size - length];
		const size_t whole = 1 + (first >= 0xc0) + (first >= 0xe0) + (first >= 0xf0);

		if ((first & 0xc0) != 0x80)
			return length < whole ? length : 0;
	}
	return 0;
}

char *capture_take(struct capture *capture)
{
	scoped_writer all = {0};

	capture_bytes(capture, &all);

	const size_t kept =
		host_fd_valid(capture->pipe) ? unfinished_length(all.data, all.size) : 0;

	capture->size = capture->start.size = capture->end.size = 0;
	capture_add(capture, all.data + all.size - kept, kept);
	return escape_lines((const char *)all.data, all.size - kept);
}

void capture_free(struct capture *capture)
{
	host_fd_close(&capture->pipe);
	wire_writer_free(&capture->start);
	wire_writer_free(&capture->end);
}
