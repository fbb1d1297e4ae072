/*
 * The host's files. Nothing here changes one, and nothing elsewhere takes these types to a call
 * that does. Every name is a single component, and no symbolic link is followed.
 */
#pragma once

#include <fcntl.h>
#include <limits.h>

#include "base/number.h"
#include "base/readdir.h"
#include "base/stat.h"
#include "base/wire.h"

/* An O_PATH descriptor: it holds the inode still without opening it. */
struct host_pin {
	struct host_fd fd;
};

/* Open for reading only. */
struct host_file {
	struct host_fd fd;
};

static inline void host_pin_close(struct host_pin *pin)
{
	host_fd_close(&pin->fd);
}

static inline void host_file_close(struct host_file *file)
{
	host_fd_close(&file->fd);
}

#define scoped_pin __attribute__((cleanup(host_pin_close))) struct host_pin
#define scoped_host_file __attribute__((cleanup(host_file_close))) struct host_file

struct descriptor_path {
	char text[sizeof("/proc/self/fd/") + sizeof(struct decimal)];
};

int host_start(void);

/* For calls that take no descriptor, or none of O_PATH. */
struct descriptor_path descriptor_path_of(struct host_fd fd);
/* Opens a device, a pipe or a memfd again with these flags. For the host's files, use host_open().
 */
int reopen_descriptor(struct host_fd fd, int flags, struct host_fd *out);

/* With O_PATH, pins any file. Otherwise opens a regular one to read, which older kernels refuse. */
int host_reach(struct host_pin dir, const char *name, int flags, struct host_fd *out);

static inline int host_pin(struct host_pin dir, const char *name, struct host_pin *out)
{
	return host_reach(dir, name, O_PATH, &out->fd);
}

int host_pin_directory(struct host_pin dir, const char *name, struct host_pin *out);
int host_access(struct host_pin dir, const char *name, int mode);
bool host_is_kernel_interface(struct host_pin pin);

/* The pin must be of a regular file. Of `flags`, only status flags such as O_NONBLOCK count. */
int host_open(struct host_pin pin, int flags, struct host_file *out);

/* What the kernel calls the file behind one of our descriptors. Returns the length. */
int host_name_of(struct host_fd fd, char out[PATH_MAX]);

/* Whether inotify hears of every writer there, which on a network's or FUSE's files it does not. */
bool host_reports_edits(struct host_pin pin);

/* Appends the `user.` attributes and access control lists, each as a string and a bytes field. */
int host_read_xattrs(struct host_pin pin, struct wire_writer *out);
