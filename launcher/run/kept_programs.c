#include "launcher/run/kept_programs.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/scoped.h"
#include "base/text.h"
#include "cli/say.h"

enum {
	MOST_PROGRAMS = 10000,
	MOST_BYTES = 1 << 30,
};

static struct {
	struct host_fd directory;
	unsigned count;
	uint64_t bytes;
	atomic_uint lost;
	atomic_int first_error;
} kept = {.directory = {-1}};

int kept_programs_open(const char *path, struct problem *problem)
{
	int err = mkdir(path, 0700) < 0 && errno != EEXIST ? last_error() : 0;

	if (err == 0)
		err = host_fd_open(path, O_RDONLY | O_DIRECTORY, &kept.directory);
	return err == 0
		       ? 0
		       : problem_set(
				 problem, err,
				 "cannot use --keep-programs '%s': %s; choose a writable directory",
				 path, strerror(-err));
}

/* It gets its name only once it is whole, and nobody can run it by accident. */
static int store(struct host_fd copy, off_t size, const char *name)
{
	scoped_free char *partial = text_format("%s.%d.part", name, getpid());
	scoped_fd file = HOST_FD_NONE;
	int err = host_fd_adopt(
		openat(kept.directory.raw, partial, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0400),
		&file);

	for (off_t done = 0; err == 0 && done < size;)
		err = sendfile(file.raw, copy.raw, &done, (size_t)(size - done)) < 0 ? last_error()
										     : 0;
	if (err == 0)
		err = (int)checked(renameat(kept.directory.raw, partial, kept.directory.raw, name));
	if (err < 0 && host_fd_valid(file))
		unlinkat(kept.directory.raw, partial, 0);
	return err;
}

void kept_programs_add(struct host_fd copy, const struct sha256 *digest)
{
	const struct sha256_text name = sha256_format(digest);
	struct stat status;

	if (!host_fd_valid(kept.directory) ||
	    faccessat(kept.directory.raw, name.text, F_OK, 0) == 0 || fstat(copy.raw, &status) < 0)
		return;

	const bool has_room =
		kept.count < MOST_PROGRAMS && kept.bytes + (uint64_t)status.st_size <= MOST_BYTES;
	const int err = has_room ? store(copy, status.st_size, name.text) : -E2BIG;

	if (err == 0) {
		kept.count++;
		kept.bytes += (uint64_t)status.st_size;
	} else if (kept.lost++ == 0) {
		kept.first_error = err;
	}
}

void kept_programs_tell_loss(struct audit *audit)
{
	const int err = kept.first_error;

	if (err == 0)
		return;
	say("--keep-programs lacks some programs: %s",
	    err == -E2BIG ? "one run keeps at most 10,000, and 1 GiB" : strerror(-err));
	audit_write(audit, "omitted",
		    json_pack("{s:s, s:I, s:n}", "kind", "kept_program", "count",
			      (json_int_t)kept.lost, "pid"));
}
