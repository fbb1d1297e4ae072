#include "launcher/evidence/audit_log.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/deadline.h"
#include "base/scoped.h"
#include "base/text.h"

enum {
	/* Or a guest could fill the host's disk by way of the log. */
	MOST_BYTES_OF_A_RUN = 1 << 30,
	/* For the reader of a pipe. No limit of time is watched meanwhile. */
	PATIENCE_MS = 10000,
};

static int follow_line(struct audit *audit, const char *line, size_t length)
{
	const char *hash = length <= AUDIT_LONGEST_LINE ? audit_hash_in(line, length) : NULL;
	json_t *fields = hash ? json_loadb(line, length, 0, NULL) : NULL;
	const json_int_t version = json_integer_value(json_object_get(fields, "version"));
	const char *event = json_string_value(json_object_get(fields, "event"));

	audit->lines = (uint64_t)json_integer_value(json_object_get(fields, "line"));
	audit->lacks_exit = event && !text_equal(event, "exit");
	json_decref(fields);
	if (!hash || version < 1 || audit->lines == 0)
		return -EBADMSG;
	memcpy(audit->last.text, hash, AUDIT_HASH_DIGITS);
	return version > AUDIT_VERSION ? -EPROTONOSUPPORT : 0;
}

/* SIGKILL can end a write at any page. What is left is the start of the line that was due. */
static int drop_cut_line(const struct audit *audit, const char *rest, size_t length, size_t offset)
{
	scoped_free char *due = text_format("{\"version\":%d,\"line\":%ju,\"time\":", AUDIT_VERSION,
					    (uintmax_t)audit->lines + 1);

	/* A file that holds nothing else has to show more than a brace. */
	if (memcmp(rest, due, MIN(length, strlen(due))) != 0 ||
	    (offset == 0 && length < strlen(due)))
		return -EBADMSG;
	return (int)checked(ftruncate(audit->file.raw, (off_t)offset));
}

static int follow_last_line(struct audit *audit)
{
	struct stat status;

	if (flock(audit->file.raw, LOCK_EX | LOCK_NB) < 0 || fstat(audit->file.raw, &status) < 0)
		return last_error();
	if (status.st_size == 0)
		return 0;

	const size_t size = (size_t)status.st_size;
	char *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, audit->file.raw, 0);

	if (bytes == MAP_FAILED)
		return last_error();

	const char *end = memrchr(bytes, '\n', size);
	const size_t whole = end ? (size_t)(end + 1 - bytes) : 0;
	const char *before = end ? memrchr(bytes, '\n', whole - 1) : NULL;
	const char *line = before ? before + 1 : bytes;
	int err = end ? follow_line(audit, line, (size_t)(end - line)) : 0;

	if (err == 0 && whole < size)
		err = drop_cut_line(audit, bytes + whole, size - whole, whole);
	munmap(bytes, size);
	return err;
}

static const char *describe(int err)
{
	if (err == -EBADMSG)
		return "its last line is cut, or is none of an audit log's; name a new file";
	if (err == -EPROTONOSUPPORT)
		return "a newer cordon wrote it; upgrade cordon, or name a new file";
	return err == -EAGAIN ? "another run is writing it; give each run at a time its own file"
			      : NULL;
}

int audit_open(struct audit *audit, const char *path, struct problem *problem)
{
	struct stat status;
	const bool is_stream = stat(path, &status) == 0 && !S_ISREG(status.st_mode);
	int err = sha256_load(problem);

	if (err == 0)
		err = host_fd_open(path, (is_stream ? O_WRONLY : O_RDWR) | O_CREAT | O_APPEND,
				   &audit->file);
	if (err != 0)
		return problem_set(problem, err,
				   "cannot open --audit '%s': %s; choose a writable place", path,
				   strerror(-err));
	err = is_stream ? (int)checked(fcntl(audit->file.raw, F_SETFL, O_NONBLOCK))
			: follow_last_line(audit);
	audit->is_open = err == 0;
	if (err == 0)
		return 0;
	host_fd_close(&audit->file);
	return problem_set(problem, err, "cannot continue --audit '%s': %s", path,
			   describe(err) ? describe(err) : strerror(-err));
}

static json_t *time_now(void)
{
	struct timespec now;
	struct tm parts;
	char text[32] = "";

	clock_gettime(CLOCK_REALTIME, &now);
	strftime(text, sizeof(text), "%FT%T", gmtime_r(&now.tv_sec, &parts));
	return json_sprintf("%s.%03ldZ", text, now.tv_nsec / 1000000);
}

static int write_line(struct host_fd file, const char *line)
{
	for (size_t left = strlen(line); left > 0;) {
		const long sent = checked(write(file.raw, line, left));

		if (sent == -EAGAIN && !poll_until(file, POLLOUT, clock_now() + PATIENCE_MS))
			return -ETIMEDOUT;
		if (sent < 0 && sent != -EAGAIN && sent != -EINTR)
			return (int)sent;
		line += MAX(sent, 0);
		left -= (size_t)MAX(sent, 0);
	}
	return 0;
}

/* A line that a full disk has cut would keep later runs from continuing the log. */
static int append(struct audit *audit, const char *line)
{
	const off_t end = lseek(audit->file.raw, 0, SEEK_END);
	const int err = write_line(audit->file, line);

	if (err < 0 && end >= 0 && ftruncate(audit->file.raw, end) < 0)
		return err;
	audit->written += strlen(line);
	return err;
}

void audit_write(struct audit *audit, const char *event, json_t *fields)
{
	if (audit->is_open && audit->error == 0 && audit->written > MOST_BYTES_OF_A_RUN)
		audit->error = -EFBIG;
	if (!audit->is_open || audit->error < 0) {
		json_decref(fields);
		return;
	}

	json_t *whole = must_have(json_pack("{s:i, s:I, s:o, s:s}", "version", AUDIT_VERSION,
					    "line", (json_int_t)audit->lines + 1, "time",
					    time_now(), "event", event));

	json_object_update_new(whole, must_have(fields));

	scoped_free char *body =
		must_have(json_dumps(whole, JSON_COMPACT | JSON_REAL_PRECISION(15)));

	json_decref(whole);
	body[strlen(body) - 1] = '\0';

	const struct sha256_text hash = audit_hash_after(&audit->last, body, strlen(body));
	scoped_free char *line =
		text_format("%s" AUDIT_HASH_OPENS "%s" AUDIT_HASH_CLOSES "\n", body, hash.text);

	audit->error = append(audit, line);
	if (audit->error == 0) {
		audit->last = hash;
		audit->lines++;
	}
}

void audit_end_earlier_run(struct audit *audit, json_t *fields)
{
	audit_write(audit, "exit", fields);
	audit->written = 0;
}

int audit_close(struct audit *audit)
{
	if (!audit->is_open)
		return audit->error;
	if (audit->error == 0 && fdatasync(audit->file.raw) < 0 && errno != EINVAL &&
	    errno != EROFS)
		audit->error = last_error();
	host_fd_close(&audit->file);
	audit->is_open = false;
	return audit->error;
}
