#include "state/placeholder_key.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/random.h>
#include <unistd.h>

static int make_key(struct host_fd file, struct placeholder_key *key)
{
	if (getrandom(key, sizeof(*key), 0) < 0)
		return last_error();

	const int err = host_fd_write_all(file, key, sizeof(*key));

	return err < 0 ? err : (int)checked(fsync(file.raw));
}

/* The lock makes two first runs agree. A file that a crash has left short is written anew. */
int placeholder_key_read(const struct state *state, struct placeholder_key *out)
{
	scoped_fd file = HOST_FD_NONE;
	const int err =
		host_fd_open_at(state->directory, STATE_PLACEHOLDER_KEY, O_RDWR | O_CREAT, &file);

	if (err < 0)
		return err;
	if (flock(file.raw, LOCK_EX) < 0)
		return last_error();

	const long size = checked(pread(file.raw, out, sizeof(*out), 0));

	if (size < 0)
		return (int)size;
	return size == sizeof(*out) ? 0 : make_key(file, out);
}
