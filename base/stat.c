#include "base/stat.h"

#include <fcntl.h>
#include <limits.h>
#include <time.h>
#include <unistd.h>

int stat_descriptor(struct host_fd fd, struct statx *out)
{
	return (int)checked(statx(fd.raw, "", AT_EMPTY_PATH, STATX_WANTED, out));
}

int stat_name(struct host_fd directory, const char *name, struct statx *out)
{
	return (int)checked(statx(directory.raw, name, AT_SYMLINK_NOFOLLOW, STATX_WANTED, out));
}

int read_link_at(struct host_fd directory, const char *name, char *out)
{
	ssize_t length = readlinkat(directory.raw, name, out, PATH_MAX - 1);

	if (length < 0)
		return last_error();
	out[length] = '\0';
	return (int)length;
}

struct timespec file_time_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME_COARSE, &now);
	return now;
}
