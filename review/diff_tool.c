#include "review/diff_tool.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>

#include "base/directory.h"
#include "base/path.h"
#include "cli/say.h"
#include "cli/status.h"
#include "review/operator_command.h"

#define MARK "%"

/* Tools find their settings and repositories by hidden names, and by these. */
static bool is_meaningful(const char *name)
{
	static const char *const names[] = {"HEAD",  "CVS",    "_darcs", "_FOSSIL_",
					    "_exrc", "_vimrc", "_gvimrc"};

	for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
		if (strcasecmp(name, names[i]) == 0)
			return true;
	}
	return name[0] == '.';
}

/* A name that has the mark already gets another, so that no two names become one. */
static char *disarm(const char *name, bool is_risky)
{
	return text_format("%s%s",
			   is_risky || is_meaningful(name) || text_starts(name, MARK) ? MARK : "",
			   name);
}

static int create(struct host_fd top, const struct delta *delta, mode_t mode, struct host_fd *out)
{
	scoped_free char *label = text_copy(delta->label);
	scoped_fd directory = HOST_FD_NONE;
	char *rest = label;
	int err = host_fd_duplicate(top, &directory);

	while (err == 0 && strchr(rest, '/')) {
		scoped_fd parent = host_fd_move(&directory);
		scoped_free char *name = disarm(strsep(&rest, "/"), false);

		err = directory_make(parent, name, &directory);
	}
	if (err < 0)
		return err;

	scoped_free char *name = disarm(rest, delta->risk);

	return host_fd_adopt(
		openat(directory.raw, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
		       S_ISREG(mode) && (mode & S_IXUSR) ? S_IRWXU : S_IRUSR | S_IWUSR),
		out);
}

/* As in `git difftool`, a link becomes a file that holds its text, and so it leads nowhere. */
static int copy(struct review *review, struct host_fd top, const struct delta *delta,
		const struct merged_file *file)
{
	scoped_scratch_file copy = {HOST_FD_NONE};
	scoped_fd source = HOST_FD_NONE;
	scoped_free char *link = NULL;
	ssize_t result = S_ISLNK(file->mode) ? merged_read(&review->merged, file, PATH_MAX, &link)
					     : merged_open(&review->merged, file, &source);

	if (result >= 0)
		result = create(top, delta, file->mode, &copy.fd);
	if (result >= 0)
		result = link ? host_fd_write_all(copy.fd, link, strlen(link))
			      : scratch_fill(copy, source, (off_t)file->size);
	return result < 0 ? (int)result : 0;
}

static int add_side(struct review *review, struct host_fd top, const struct delta *delta,
		    const struct merged_file *file)
{
	if (!S_ISREG(file->mode) && !S_ISLNK(file->mode))
		return 0;

	const int err = file->withheld ? -EACCES : copy(review, top, delta, file);

	if (err != -EACCES && err != -ENAMETOOLONG && err != -EEXIST && !is_missing(err))
		return err < 0 ? review_fail(review, err, "copy", delta->label) : 0;
	say("the tool does not get the %s version of '%s': %s",
	    file == &delta->guest ? "sandbox's" : "earlier", delta->label,
	    err == -EACCES ? "it is not readable" : strerror(-err));
	return 0;
}

static int make_directory(struct review *review, const char *path, struct host_fd *out)
{
	const int err = mkdir(path, S_IRWXU) < 0 ? last_error()
						 : host_fd_open(path, O_RDONLY | O_DIRECTORY, out);

	return err < 0 ? review_fail(review, err, "make", path) : 0;
}

static int fill(const struct listing *listing, const char *before_path, const char *after_path)
{
	struct review *review = listing->review;
	scoped_fd before = HOST_FD_NONE;
	scoped_fd after = HOST_FD_NONE;
	int err = make_directory(review, before_path, &before);

	if (err == 0)
		err = make_directory(review, after_path, &after);
	for (size_t i = 0; i < listing->count && err == 0; i++) {
		const struct delta *delta = listing->shown[i];
		const struct delta *source = delta_source(delta);

		err = add_side(review, before, source, &source->base);
		if (err == 0)
			err = add_side(review, after, delta, &delta->guest);
	}
	return err;
}

int diff_tool_run(const struct listing *listing, const char *command)
{
	struct review *review = listing->review;
	scoped_free char *before = path_join(review->workspace, "before");
	scoped_free char *after = path_join(review->workspace, "after");
	const int err = fill(listing, before, after);

	if (err < 0)
		return err;
	listing_print_remarks(listing, NULL);
	if (listing->count == 0)
		return 0;

	/* Lower statuses are the tool's own, such as that of `diff` for a difference. */
	const int status = operator_command_run(command, (char *[]){before, after, NULL});

	if (status < 0)
		return review_fail(review, status, "run", command);
	if (status >= STATUS_CANNOT_EXECUTE)
		return problem_set(
			review->problem, -ENOEXEC,
			"the tool '%s' failed with status %d; check the command of --tool", command,
			status);
	return 0;
}
