/* A piece of a file, from a byte or from a line. */
#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/deadline.h"
#include "mcp/files/operations.h"
#include "protocol/file_tools.h"

/* Fills `bytes`, unless the file ends first. A FIFO ends where it would have to wait. */
static ssize_t read_fully(struct host_fd file, char *bytes, size_t room)
{
	size_t size = 0;

	while (size < room) {
		const long got = checked(read(file.raw, bytes + size, room - size));

		if (got == 0 || got == -EAGAIN)
			break;
		if (got < 0)
			return got;
		size += (size_t)got;
	}
	return (ssize_t)size;
}

/* Takes up to `*lines` lines from `bytes`, counts those off, and returns their length. */
static size_t take_lines(const char *bytes, size_t size, uint64_t *lines)
{
	const char *next = bytes;

	for (; *lines > 0; --*lines) {
		next = memchr(next, '\n', size - (size_t)(next - bytes));
		if (!next)
			return size;
		next++;
	}
	return (size_t)(next - bytes);
}

static int find_line(struct operation *operation, struct host_fd file, uint64_t line,
		     uint64_t *offset)
{
	static char bytes[64 << 10];
	bool is_in_line = false;

	for (uint64_t left = line - 1; left > 0;) {
		const ssize_t size = read_fully(file, bytes, sizeof(bytes));

		if (size < 0)
			return (int)size;
		if (size == 0)
			return problem_set(&operation->problem, -ERANGE, "it has only %ju lines",
					   (uintmax_t)(line - 1 - left + is_in_line));
		if (clock_now() >= operation->deadline)
			return problem_set(&operation->problem, -ETIMEDOUT,
					   "that line is too far in; give an offset");
		*offset += take_lines(bytes, (size_t)size, &left);
		is_in_line = bytes[size - 1] != '\n';
	}
	return 0;
}

int operation_read(struct operation *operation)
{
	static char piece[FILE_PIECE_BYTES + 1];
	uint64_t offset = wire_get_u64(&operation->request);
	const uint64_t line = wire_get_u64(&operation->request);
	uint64_t lines = wire_get_u64(&operation->request);
	scoped_fd file = HOST_FD_NONE;
	int err = host_fd_open(operation->path, O_RDONLY | O_NONBLOCK, &file);

	if (err == 0 && line > 0)
		err = find_line(operation, file, line, &offset);
	if (err == 0 && offset > 0 && lseek(file.raw, (off_t)offset, SEEK_SET) < 0)
		err = last_error();

	const ssize_t size = err < 0 ? err : read_fully(file, piece, sizeof(piece));

	if (size < 0)
		return (int)size;

	const size_t most = MIN((size_t)size, FILE_PIECE_BYTES);
	const size_t length = lines ? take_lines(piece, most, &lines) : most;

	wire_put_u64(&operation->answer, offset);
	wire_put_u8(&operation->answer, length < (size_t)size);
	wire_put_bytes(&operation->answer, piece, length);
	return 0;
}
