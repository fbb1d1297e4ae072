#include "vfs/tree/host.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/scoped.h"
#include "base/text.h"
#include "protocol/granted.h"
#include "vfs/tree/granted.h"

/* The kernel's headers lack these, or have them only lately. */
#define ZFS_MAGIC 0x2fc12fc1
#define BCACHEFS_MAGIC 0xca451a4e
#define ONLY_REGULAR (UINT64_C(1) << 32) /* OPENAT2_REGULAR, since Linux 7.2 */

/* /proc/self/fd */
static struct host_fd own_descriptors = {-1};

int host_start(void)
{
	return host_fd_open("/proc/self/fd", O_PATH | O_DIRECTORY, &own_descriptors);
}

int reopen_descriptor(struct host_fd fd, int flags, struct host_fd *out)
{
	return host_fd_open_at(own_descriptors, decimal((unsigned)fd.raw).text, flags, out);
}

int host_reach(struct host_pin dir, const char *name, int flags, struct host_fd *out)
{
	const struct open_how how = {.flags =
					     ONLY_REGULAR | O_CLOEXEC | (flags & OPEN_STATUS_FLAGS),
				     .resolve = RESOLVE_NO_SYMLINKS};

	if (flags == O_PATH)
		return host_fd_open_at(dir.fd, name, O_PATH | O_NOFOLLOW, out);
	return host_fd_adopt(syscall(SYS_openat2, dir.fd.raw, name, &how, sizeof(how)), out);
}

int host_pin_directory(struct host_pin dir, const char *name, struct host_pin *out)
{
	return host_fd_open_at(dir.fd, name, O_PATH | O_NOFOLLOW | O_DIRECTORY, &out->fd);
}

int host_access(struct host_pin dir, const char *name, int mode)
{
	return (int)checked(faccessat(dir.fd.raw, name, mode, AT_SYMLINK_NOFOLLOW));
}

/* Returns 1 if the file system has one of the types, 0 if not, or an error. */
static int has_type(struct host_pin pin, const unsigned long types[], size_t count)
{
	struct statfs filesystem;

	if (fstatfs(pin.fd.raw, &filesystem) < 0)
		return last_error();
	while (count > 0 && (unsigned long)filesystem.f_type != types[count - 1])
		count--;
	return count > 0;
}

bool host_is_kernel_interface(struct host_pin pin)
{
	static const unsigned long types[] = {
		PROC_SUPER_MAGIC, SYSFS_MAGIC,	      DEBUGFS_MAGIC,	   TRACEFS_MAGIC,
		SECURITYFS_MAGIC, CGROUP_SUPER_MAGIC, CGROUP2_SUPER_MAGIC, BPF_FS_MAGIC,
		NSFS_MAGIC,	  EFIVARFS_MAGIC,     PSTOREFS_MAGIC,
	};

	return has_type(pin, types, ARRAY_LENGTH(types)) != 0;
}

bool host_reports_edits(struct host_pin pin)
{
	static const unsigned long types[] = {
		EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC,	BTRFS_SUPER_MAGIC, F2FS_SUPER_MAGIC,
		ZFS_MAGIC,	  BCACHEFS_MAGIC,	TMPFS_MAGIC,	   OVERLAYFS_SUPER_MAGIC,
		SQUASHFS_MAGIC,	  EROFS_SUPER_MAGIC_V1,
	};

	return has_type(pin, types, ARRAY_LENGTH(types)) > 0;
}

struct descriptor_path descriptor_path_of(struct host_fd fd)
{
	struct descriptor_path path;

	snprintf(path.text, sizeof(path.text), "/proc/self/fd/%d", fd.raw);
	return path;
}

int host_open(struct host_pin pin, int flags, struct host_file *out)
{
	const int err = reopen_descriptor(pin.fd, O_RDONLY | (flags & OPEN_STATUS_FLAGS), &out->fd);

	return err == -EACCES ? granted_open(pin.fd, flags, &out->fd) : err;
}

int host_name_of(struct host_fd fd, char out[PATH_MAX])
{
	return read_link_at(own_descriptors, decimal((unsigned)fd.raw).text, out);
}

int host_read_xattrs(struct host_pin pin, struct wire_writer *out)
{
	const struct descriptor_path path = descriptor_path_of(pin.fd);

	if (listxattr(path.text, NULL, 0) <= 0)
		return 0;

	scoped_free char *names = malloc(XATTR_LIST_MAX + XATTR_SIZE_MAX);

	if (!names)
		return -ENOMEM;

	char *value = names + XATTR_LIST_MAX;
	ssize_t length = listxattr(path.text, names, XATTR_LIST_MAX);

	for (char *name = names; name - names < length; name += strlen(name) + 1) {
		if (!text_starts(name, "user.") && !text_starts(name, "system.posix_acl_"))
			continue;

		ssize_t size = getxattr(path.text, name, value, XATTR_SIZE_MAX);

		if (size >= 0) {
			wire_put_string(out, name);
			wire_put_bytes(out, value, (size_t)size);
		}
	}
	return out->failed ? -ENOMEM : 0;
}
