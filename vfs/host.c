#include "vfs/host.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/number.h"
#include "base/scoped.h"

int stat_descriptor(struct host_fd fd, struct statx *out)
{
	return (int)checked(statx(fd.raw, "", AT_EMPTY_PATH, STATX_WANTED, out));
}

int host_stat(struct host_pin dir, const char *name, struct statx *out)
{
	return (int)checked(statx(dir.fd.raw, name, AT_SYMLINK_NOFOLLOW, STATX_WANTED, out));
}

int host_pin(struct host_pin dir, const char *name, struct host_pin *out)
{
	return host_fd_open_at(dir.fd, name, O_PATH | O_NOFOLLOW, &out->fd);
}

int host_pin_directory(struct host_pin dir, const char *name, struct host_pin *out)
{
	return host_fd_open_at(dir.fd, name, O_PATH | O_NOFOLLOW | O_DIRECTORY, &out->fd);
}

int host_access(struct host_pin dir, const char *name, int mode)
{
	return (int)checked(faccessat(dir.fd.raw, name, mode, AT_SYMLINK_NOFOLLOW));
}

static int read_link(struct host_fd dir, const char *name, char out[PATH_MAX])
{
	ssize_t length = readlinkat(dir.raw, name, out, PATH_MAX - 1);

	if (length < 0)
		return last_error();
	out[length] = '\0';
	return (int)length;
}

int host_readlink(struct host_pin dir, const char *name, char out[PATH_MAX])
{
	return read_link(dir.fd, name, out);
}

bool host_is_kernel_interface(struct host_pin pin)
{
	static const unsigned long types[] = {
		PROC_SUPER_MAGIC, SYSFS_MAGIC,	      DEBUGFS_MAGIC,	   TRACEFS_MAGIC,
		SECURITYFS_MAGIC, CGROUP_SUPER_MAGIC, CGROUP2_SUPER_MAGIC, BPF_FS_MAGIC,
		NSFS_MAGIC,	  EFIVARFS_MAGIC,     PSTOREFS_MAGIC,
	};
	struct statfs filesystem;

	if (fstatfs(pin.fd.raw, &filesystem) < 0)
		return true;
	for (size_t i = 0; i < ARRAY_LENGTH(types); i++) {
		if ((unsigned long)filesystem.f_type == types[i])
			return true;
	}
	return false;
}

int host_open(const struct host_access *host, struct host_pin pin, int flags, struct host_file *out)
{
	const int status_flags = O_NONBLOCK | O_APPEND | O_SYNC | O_DIRECT;

	return host_fd_open_at(host->own_descriptors, decimal((unsigned)pin.fd.raw).text,
			       O_RDONLY | (flags & status_flags), &out->fd);
}

int host_name_of(const struct host_access *host, struct host_fd fd, char out[PATH_MAX])
{
	return read_link(host->own_descriptors, decimal((unsigned)fd.raw).text, out);
}

int host_list(struct host_pin dir,
	      int (*visit)(void *self, const char *name, uint64_t inode, uint8_t type), void *self)
{
	_Alignas(struct dirent64) char buffer[16384];
	scoped_fd fd = HOST_FD_NONE;
	int result = host_fd_open_at(dir.fd, ".", O_RDONLY | O_DIRECTORY, &fd);

	while (result == 0) {
		ssize_t size = getdents64(fd.raw, buffer, sizeof(buffer));

		if (size <= 0)
			return size == 0 || errno == ENOENT ? 0 : last_error();
		for (ssize_t at = 0; at < size && result == 0;) {
			const struct dirent64 *found = (const struct dirent64 *)(buffer + at);

			if (strcmp(found->d_name, ".") != 0 && strcmp(found->d_name, "..") != 0)
				result = visit(self, found->d_name, found->d_ino, found->d_type);
			at += found->d_reclen;
		}
	}
	return result;
}

int host_read_xattrs(struct host_pin pin, struct wire_writer *out)
{
	char path[sizeof("/proc/self/fd/") + sizeof(struct decimal)];

	/* The f*xattr calls refuse O_PATH descriptors. */
	snprintf(path, sizeof(path), "/proc/self/fd/%d", pin.fd.raw);
	if (listxattr(path, NULL, 0) <= 0)
		return 0;

	scoped_free char *names = malloc(XATTR_LIST_MAX + XATTR_SIZE_MAX);

	if (!names)
		return -ENOMEM;

	char *value = names + XATTR_LIST_MAX;
	ssize_t length = listxattr(path, names, XATTR_LIST_MAX);

	for (char *name = names; name - names < length; name += strlen(name) + 1) {
		if (strncmp(name, "user.", 5) != 0)
			continue;

		ssize_t size = getxattr(path, name, value, XATTR_SIZE_MAX);

		if (size >= 0) {
			wire_put_string(out, name);
			wire_put_bytes(out, value, (size_t)size);
		}
	}
	return out->failed ? -ENOMEM : 0;
}
