#include "vfs/tree/tags.h"

static _Atomic uint64_t last_tag;
static _Thread_local uint64_t own_last_tag;

uint64_t tag_create(void)
{
	own_last_tag = ++last_tag;
	return own_last_tag;
}

uint64_t tag_latest(void)
{
	return own_last_tag;
}

int tag_add(struct scratch_file file, int flags)
{
	struct flock tag = {
		.l_type = (flags & O_ACCMODE) == O_RDONLY ? F_RDLCK : F_WRLCK,
		.l_start = (off_t)tag_create(),
		.l_len = 1,
	};

	/* Access mode 3 can neither read nor write, and so can take no lock and needs no file. */
	if ((flags & O_ACCMODE) == O_ACCMODE)
		return 0;
	return (int)checked(fcntl(file.fd.raw, F_OFD_SETLK, &tag));
}

int tag_replace(struct scratch_file file, uint64_t tag)
{
	struct flock older = {.l_type = F_RDLCK, .l_start = (off_t)tag, .l_len = 1};
	struct flock later = {.l_type = F_UNLCK, .l_start = (off_t)tag + 1};
	const int err = (int)checked(fcntl(file.fd.raw, F_OFD_SETLK, &older));

	return err < 0 ? err : (int)checked(fcntl(file.fd.raw, F_OFD_SETLK, &later));
}

bool tag_is_held(struct scratch_file file, uint64_t tag)
{
	struct flock probe = {.l_type = F_WRLCK, .l_start = (off_t)tag, .l_len = tag ? 1 : 0};

	return fcntl(file.fd.raw, F_OFD_GETLK, &probe) < 0 || probe.l_type != F_UNLCK;
}

bool tag_in_use(struct scratch_name name, uint64_t tag)
{
	scoped_scratch_file file = {HOST_FD_NONE};
	int err = scratch_open(vfs.scratch, name, O_RDONLY, &file);

	return err < 0 ? err != -ENOENT : tag_is_held(file, tag);
}

bool tag_has_writer(struct scratch_file file)
{
	struct flock probe = {.l_type = F_RDLCK};

	return fcntl(file.fd.raw, F_OFD_GETLK, &probe) == 0 && probe.l_type != F_UNLCK;
}
