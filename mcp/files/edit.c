/* Replaces text in a file. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/scoped.h"
#include "mcp/files/operations.h"
#include "mcp/files/rewrite.h"

enum {
	LARGEST_FILE = 16 << 20,
	MOST_TRIES = 5,
	RETRY_MS = 20, /* for a brief writer to finish */
};

struct span {
	const char *bytes;
	size_t size;
};

struct edit {
	struct span old;
	struct span new;
	bool replaces_all;
};

struct outcome {
	struct wire_writer rest; /* the new content, from the first replacement on */
	size_t start;		 /* of that replacement */
	uint64_t count;
};

static const char *find(struct span text, const char *from, struct span wanted)
{
	return memmem(from, text.size - (size_t)(from - text.bytes), wanted.bytes, wanted.size);
}

static bool is_bare_newline(struct span text, size_t at)
{
	return text.bytes[at] == '\n' && (at == 0 || text.bytes[at - 1] != '\r');
}

static bool has_only_crlf(struct span text)
{
	for (size_t at = 0; at < text.size; at++)
		if (is_bare_newline(text, at))
			return false;
	return memchr(text.bytes, '\n', text.size);
}

static struct span with_crlf(struct span text, struct wire_writer *room)
{
	for (size_t at = 0; at < text.size; at++) {
		if (is_bare_newline(text, at))
			wire_put_u8(room, '\r');
		wire_put_u8(room, (uint8_t)text.bytes[at]);
	}
	return (struct span){room->data ? (char *)room->data : "", room->size};
}

static uint64_t line_at(struct span text, size_t offset)
{
	uint64_t line = 1;

	for (size_t at = 0; at < offset; at++)
		line += text.bytes[at] == '\n';
	return line;
}

static int replace(struct span text, struct edit edit, struct outcome *out, struct problem *problem)
{
	const char *next = find(text, text.bytes, edit.old);

	if (!next)
		return problem_set(problem, -ESRCH,
				   "old_string is not in it; read the file, and copy the text "
				   "exactly, with its indentation");

	const char *second = find(text, next + 1, edit.old);

	out->start = (size_t)(next - text.bytes);
	if (second && !edit.replaces_all)
		return problem_set(problem, -ESRCH,
				   "old_string occurs more than once, first at lines %ju and %ju; "
				   "include more of the text around it, or set replace_all",
				   (uintmax_t)line_at(text, out->start),
				   (uintmax_t)line_at(text, (size_t)(second - text.bytes)));
	while (next) {
		const char *after = next + edit.old.size;

		next = find(text, after, edit.old);
		wire_put_raw(&out->rest, edit.new.bytes, edit.new.size);
		wire_put_raw(&out->rest, after,
			     (size_t)((next ? next : text.bytes + text.size) - after));
		out->count++;
		if (out->start + out->rest.size > LARGEST_FILE)
			return -EFBIG;
	}
	return out->rest.failed ? -ENOMEM : 0;
}

/* A model writes \n for the end of a line, whatever the file has. */
static int replace_lines(struct span text, struct edit edit, struct outcome *out,
			 struct problem *problem)
{
	scoped_writer old = {0};
	scoped_writer new = {0};

	if (has_only_crlf(text) || !find(text, text.bytes, edit.old)) {
		edit.old = with_crlf(edit.old, &old);
		edit.new = with_crlf(edit.new, &new);
	}
	return old.failed || new.failed ? -ENOMEM : replace(text, edit, out, problem);
}

static int open_text(struct operation *operation, struct host_fd *file, struct stat *status)
{
	const int err = host_fd_open(operation->path, O_RDONLY | O_NONBLOCK, file);

	if (err < 0)
		return err;
	if (fstat(file->raw, status) < 0)
		return last_error();
	if (!S_ISREG(status->st_mode))
		return problem_set(&operation->problem, -EINVAL, "it is not a regular file");
	return status->st_size > LARGEST_FILE ? -EFBIG : 0;
}

static int try_edit(struct operation *operation, struct edit edit, struct outcome *outcome)
{
	scoped_fd file = HOST_FD_NONE;
	scoped_free char *bytes = NULL;
	struct stat status = {0};
	int err = open_text(operation, &file, &status);
	const ssize_t size = err < 0 ? err : host_fd_read_all(file, LARGEST_FILE, &bytes);

	if (size < 0)
		return (int)size;

	const struct span text = {bytes, (size_t)size};

	err = replace_lines(text, edit, outcome, &operation->problem);
	if (err == 0)
		err = rewrite_end(operation->path, &(struct original){status, bytes, text.size},
				  outcome->start, &outcome->rest, &operation->problem);
	if (err < 0)
		return err;
	wire_put_u64(&operation->answer, outcome->count);
	wire_put_u64(&operation->answer, line_at(text, outcome->start));
	return 0;
}

int operation_edit(struct operation *operation)
{
	struct edit edit = {0};
	int err = -EAGAIN;

	edit.old.bytes = wire_get_bytes(&operation->request, &edit.old.size);
	edit.new.bytes = wire_get_bytes(&operation->request, &edit.new.size);
	edit.replaces_all = wire_get_u8(&operation->request);
	if (edit.old.size == 0)
		return problem_set(&operation->problem, -EINVAL,
				   "old_string is empty; use write_file to make a file");
	for (int tries = 0; err == -EAGAIN && tries < MOST_TRIES; tries++) {
		struct outcome outcome = {0};

		if (tries > 0)
			usleep(RETRY_MS * 1000);
		err = try_edit(operation, edit, &outcome);
		wire_writer_free(&outcome.rest);
	}
	if (err == -EAGAIN)
		return problem_set(
			&operation->problem, err,
			"a command keeps writing it, or has it open for writing; stop that "
			"command first");
	if (err == -EFBIG)
		return problem_set(&operation->problem, err,
				   "it is or would be larger than 16 MiB; use a command");
	return err;
}
