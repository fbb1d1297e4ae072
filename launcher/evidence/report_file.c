#include "launcher/evidence/report_file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/scoped.h"
#include "base/text.h"
#include "cli/json.h"
#include "cli/say.h"

enum {
	LARGEST_EARLIER_REPORT = 64 << 20
};

static bool is_same_file(const struct stat *status, int fd)
{
	struct stat other;

	return fstat(fd, &other) == 0 && other.st_dev == status->st_dev &&
	       other.st_ino == status->st_ino;
}

/* As with `--report /dev/stdout`, where rewriting would destroy the command's output. */
static bool is_shared(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 &&
	       (!S_ISREG(status.st_mode) || is_same_file(&status, STDOUT_FILENO) ||
		is_same_file(&status, STDERR_FILENO) ||
		is_same_file(&status, say_destination().raw));
}

int report_file_open(struct report_file *file, const char *path, struct problem *problem)
{
	const bool is_rewritable = !is_shared(path);
	scoped_fd fd = HOST_FD_NONE;
	int err = host_fd_open(
		path, is_rewritable ? O_RDWR | O_CREAT : O_WRONLY | O_TRUNC | O_APPEND, &fd);

	if (err == -EACCES && is_rewritable)
		err = host_fd_open(path, O_WRONLY | O_CREAT, &fd);
	if (err < 0)
		return problem_set(problem, err,
				   "cannot open --report '%s': %s; choose a writable place", path,
				   strerror(-err));
	if (is_rewritable && flock(fd.raw, LOCK_EX | LOCK_NB) < 0 && errno == EAGAIN)
		return problem_set(problem, -EAGAIN,
				   "cannot use --report '%s': another run is writing it; give each "
				   "run at a time its own file",
				   path);
	*file = (struct report_file){true, is_rewritable, host_fd_move(&fd)};
	return 0;
}

json_t *report_file_read(const struct report_file *file)
{
	scoped_free char *text = NULL;
	const ssize_t size =
		file->is_rewritable ? host_fd_read_all(file->fd, LARGEST_EARLIER_REPORT, &text) : 0;

	return size > 0 ? json_loadb(text, (size_t)size, 0, NULL) : NULL;
}

/*
 * In place, because the file may be a mount, or in a directory that is not ours. Spaces cover the
 * rest of a longer report until it is cut off, so one write leads from valid JSON to valid JSON.
 */
static int rewrite(struct host_fd fd, const char *text)
{
	struct stat status;

	if (fstat(fd.raw, &status) < 0 || lseek(fd.raw, 0, SEEK_SET) < 0)
		return last_error();

	scoped_free char *padded =
		text_format("%-*s", (int)MIN(status.st_size, LARGEST_EARLIER_REPORT), text);
	const int err = host_fd_write_all(fd, padded, strlen(padded));

	return err < 0 ? err : (int)checked(ftruncate(fd.raw, (off_t)strlen(text)));
}

int report_file_write(const struct report_file *file, json_t *report)
{
	scoped_free char *text = json_render(report);

	return file->is_rewritable ? rewrite(file->fd, text)
				   : host_fd_write_all(file->fd, text, strlen(text));
}

void report_file_close(struct report_file *file)
{
	if (file->is_open)
		host_fd_close(&file->fd);
	*file = (struct report_file){0};
}
