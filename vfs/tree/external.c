#include "vfs/tree/external.h"

#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/number.h"
#include "vfs/calls/open.h"
#include "vfs/view.h"

struct inherited {
	struct host_fd fd;
	struct file_id file;
	int access;
};

enum {
	INHERITED_COUNT = 3
};

int foreign_init(struct vfs *vfs, const struct host_fd inherited[3])
{
	vfs->inherited = calloc(INHERITED_COUNT, sizeof(*vfs->inherited));
	if (!vfs->inherited)
		return -ENOMEM;
	for (int i = 0; i < INHERITED_COUNT; i++) {
		struct statx status = {0};

		if (!host_fd_valid(inherited[i]))
			continue;

		int flags = fcntl(inherited[i].raw, F_GETFL);
		int err = flags < 0 ? last_error() : stat_descriptor(inherited[i], &status);

		if (err < 0)
			return err;
		vfs->inherited[i] = (struct inherited){inherited[i], file_id_of(&status),
						       access_for(flags & O_ACCMODE)};
	}
	return 0;
}

bool foreign_is_inherited(struct vfs *vfs, struct file_id file)
{
	for (int i = 0; i < INHERITED_COUNT; i++) {
		if (same_file(vfs->inherited[i].file, file))
			return true;
	}
	return false;
}

int foreign_share_inherited(struct vfs *vfs, struct file_id file, int flags, struct host_fd *out)
{
	int wanted = access_for(flags);

	for (int i = 0; i < INHERITED_COUNT; i++) {
		const struct inherited *inherited = &vfs->inherited[i];

		if (same_file(inherited->file, file) && (inherited->access & wanted) == wanted)
			return host_fd_duplicate(inherited->fd, out);
	}
	return foreign_is_inherited(vfs, file) ? -EACCES : -ENOENT;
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

/* The number may mean something else by now, so every check is made on the pin. */
static int reopen(struct vfs *vfs, const struct descriptor *descriptor, int flags, bool to_run,
		  struct host_fd *out)
{
	scoped_pin pin = {HOST_FD_NONE};
	struct statx status;
	int err = descriptor_pin(vfs, descriptor, &pin);

	if (err == 0)
		err = stat_descriptor(pin.fd, &status);
	if (err != 0)
		return err;
	if (to_run && !(is_memfd(&status) && (status.stx_mode & S_IXUSR)))
		return -EACCES;
	err = foreign_share_inherited(vfs, file_id_of(&status), flags, out);
	if (err != -ENOENT)
		return err;
	if (!is_pipe(pin) && !is_memfd(&status))
		return S_ISREG(status.stx_mode) ? -EACCES : -ENXIO;
	return host_fd_open_at(vfs->host.own_descriptors, decimal((unsigned)pin.fd.raw).text,
			       flags & (O_ACCMODE | O_TRUNC | O_APPEND | O_NONBLOCK), out);
}

int foreign_reopen(struct vfs *vfs, const struct descriptor *descriptor, int flags,
		   struct host_fd *out)
{
	return reopen(vfs, descriptor, flags, false, out);
}

int foreign_open_program(struct vfs *vfs, const struct descriptor *descriptor, struct host_fd *out)
{
	return reopen(vfs, descriptor, O_RDONLY, true, out);
}

int foreign_change_metadata(struct vfs *vfs, const struct descriptor *descriptor)
{
	const struct statx *status = &descriptor->real;

	if (S_ISREG(status->stx_mode))
		return is_memfd(status) && !foreign_is_inherited(vfs, file_id_of(status)) ? 0
											  : -EPERM;
	return foreign_is_inherited(vfs, file_id_of(status)) ? -EPERM : 0;
}

int foreign_name(struct vfs *vfs, const struct descriptor *descriptor, char out[PATH_MAX])
{
	static const char synthetic[] = "/memfd:" SYNTHETIC_PREFIX;
	scoped_pin pin = {HOST_FD_NONE};
	char name[PATH_MAX];
	int err = descriptor_pin(vfs, descriptor, &pin);

	if (err == 0)
		err = host_name_of(&vfs->host, pin.fd, name);
	if (err < 0)
		return err;
	if (strncmp(name, vfs->scratch_path, strlen(vfs->scratch_path)) == 0)
		return snprintf(out, PATH_MAX, "/ (deleted)");
	if (strncmp(name, synthetic, strlen(synthetic)) == 0) {
		const char *path = name + strlen(synthetic);

		return snprintf(out, PATH_MAX, "%.*s", (int)strcspn(path, " "), path);
	}

	const char *in_home = view_rest_in_home(vfs, name);
	const char *in_image = view_path_in_image(vfs, name);

	if (!in_home)
		return snprintf(out, PATH_MAX, "%s", in_image ? in_image : name);

	int length = snprintf(out, PATH_MAX, "%s%s", vfs->home->path, in_home);

	return length < PATH_MAX ? length : -ENAMETOOLONG;
}
