/*
 * The project's own directories are all that two commands are sure to share, and a directory takes
 * only read locks. So each command marks its tops, and the directories above them, with a read lock
 * on one byte, and then looks for the marks of others. If it finds one, it withdraws its own and
 * tries again after a random time. Unlike flock(2), this does not meet the locks that scripts and
 * systemd-tmpfiles take on directories.
 */
#include "writer/turn.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/id_map.h"
#include "base/monotonic.h"
#include "base/path.h"
#include "cli/say.h"

enum {
	AT_WORK_HERE = 0x636f7264, /* any offset that no other program would lock */
	AT_WORK_BELOW = AT_WORK_HERE + 2,
	QUIET_MS = 1000,
	LONGEST_PAUSE_MS = 32,
};

struct mark {
	struct host_fd directory;
	struct file_id id;
	bool is_top;
};

struct marks {
	VECTOR_FIELDS(struct mark);
};

/* Anybody can lock a directory such as /tmp, and must not be able to hold us up with that. */
static bool may_be_a_target(const char *path, const struct stat *status)
{
	return !text_equal(path, "/") && !(status->st_mode & S_ISVTX) && access(path, W_OK) == 0;
}

static void add_mark(struct marks *marks, const char *path, bool is_top)
{
	scoped_fd directory = HOST_FD_NONE;
	struct stat status;

	if (host_fd_open(path, O_RDONLY | O_DIRECTORY, &directory) < 0 ||
	    fstat(directory.raw, &status) < 0 || (!is_top && !may_be_a_target(path, &status)))
		return;

	const struct file_id id = {status.st_dev, status.st_ino};

	vector_for_each(mark, marks) {
		if (same_file(mark->id, id)) {
			mark->is_top |= is_top;
			return;
		}
	}
	if (!vector_push(marks, (struct mark){host_fd_move(&directory), id, is_top}))
		must_have(NULL);
}

static void add_marks(struct marks *marks, const char *top)
{
	scoped_free char *path = text_copy(top);

	add_mark(marks, top, true);
	while (!text_equal(path, "/")) {
		text_replace(&path, path_parent(path));
		add_mark(marks, path, false);
	}
}

static void set_marks(const struct marks *marks, short type)
{
	vector_for_each(mark, marks) {
		const off_t offset = mark->is_top ? AT_WORK_HERE : AT_WORK_BELOW;

		fcntl(mark->directory.raw, F_OFD_SETLK,
		      &(struct flock){.l_type = type, .l_start = offset, .l_len = 1});
	}
}

static bool is_marked(struct host_fd directory, off_t offset)
{
	struct flock found = {.l_type = F_WRLCK, .l_start = offset, .l_len = 1};

	return fcntl(directory.raw, F_OFD_GETLK, &found) == 0 && found.l_type != F_UNLCK &&
	       found.l_start == offset;
}

static bool meets_another(const struct marks *marks)
{
	vector_for_each(mark, marks) {
		if (is_marked(mark->directory, AT_WORK_HERE) ||
		    (mark->is_top && is_marked(mark->directory, AT_WORK_BELOW)))
			return true;
	}
	return false;
}

void turn_take(const struct write_site *site)
{
	scoped_vector struct marks marks = {0};
	int64_t say_at = monotonic_ms() + QUIET_MS;

	if (site->target)
		add_marks(&marks, site->target);
	if (site->repository)
		add_marks(&marks, site->repository);
	for (set_marks(&marks, F_RDLCK); meets_another(&marks); set_marks(&marks, F_RDLCK)) {
		uint8_t random = 0;

		set_marks(&marks, F_UNLCK);
		if (monotonic_ms() >= say_at) {
			say("waiting for another cordon command that is changing '%s'",
			    site->target);
			say_at = INT64_MAX;
		}
		(void)!getrandom(&random, sizeof(random), GRND_INSECURE);
		poll(NULL, 0, 1 + random % LONGEST_PAUSE_MS);
	}
}
