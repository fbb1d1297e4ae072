#include "vfs/tree/external.h"

#include <linux/magic.h>
#include <sys/mman.h>

bool external_is_inherited(struct file_id file)
{
	for (int i = 0; i < INHERITED_COUNT; i++) {
		if (same_file(vfs.inherited[i].file, file))
			return true;
	}
	return false;
}

int external_share_inherited(struct file_id file, int flags, struct host_fd *out)
{
	int wanted = access_for(flags);

	for (int i = 0; i < INHERITED_COUNT; i++) {
		if (same_file(vfs.inherited[i].file, file) &&
		    (access_for(vfs.inherited[i].flags & O_ACCMODE) & wanted) == wanted)
			return host_fd_duplicate((struct host_fd){i}, out);
	}
	return external_is_inherited(file) ? -EACCES : -ENOENT;
}

/* All memfds lie on one mount of the kernel's, which no path leads to. */
static bool is_memfd(const struct statx *status)
{
	scoped_fd sample = {memfd_create("sample", MFD_CLOEXEC)};
	struct statx other;

	return S_ISREG(status->stx_mode) && stat_descriptor(sample, &other) == 0 &&
	       file_id_of(&other).device == file_id_of(status).device;
}

static bool is_pipe(struct host_pin pin)
{
	struct statfs filesystem;

	return fstatfs(pin.fd.raw, &filesystem) == 0 && filesystem.f_type == PIPEFS_MAGIC;
}

/* The number may mean something else by now, so the pin must be of the file that was seen. */
static int reopen(const struct descriptor *descriptor, int flags, bool to_run, struct host_fd *out)
{
	scoped_pin pin = {HOST_FD_NONE};
	const struct statx *status = &descriptor->real;
	int err = descriptor_pin_same(descriptor, &pin);

	if (err != 0)
		return err;
	if (to_run && !(is_memfd(status) && (status->stx_mode & S_IXUSR)))
		return -EACCES;
	err = external_share_inherited(file_id_of(status), flags, out);
	if (err != -ENOENT)
		return err;
	if (!is_pipe(pin) && !is_memfd(status))
		return S_ISREG(status->stx_mode) ? -EACCES : -ENXIO;
	return reopen_descriptor(pin.fd, flags & (O_ACCMODE | O_TRUNC | O_APPEND | O_NONBLOCK),
				 out);
}

int external_reopen(const struct descriptor *descriptor, int flags, struct host_fd *out)
{
	return reopen(descriptor, flags, false, out);
}

int external_open_program(const struct descriptor *descriptor, struct host_fd *out)
{
	return reopen(descriptor, O_RDONLY, true, out);
}

int external_change_metadata(const struct descriptor *descriptor)
{
	const struct statx *status = &descriptor->real;

	if (S_ISREG(status->stx_mode))
		return is_memfd(status) && !external_is_inherited(file_id_of(status)) ? 0 : -EPERM;
	return external_is_inherited(file_id_of(status)) ? -EPERM : 0;
}
