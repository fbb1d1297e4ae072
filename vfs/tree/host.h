/*
 * The host's files. Nothing here changes one, and nothing elsewhere takes these types to a call
 * that does. Every name is a single component, and no symbolic link is followed.
 */
#pragma once

#include <limits.h>
#include <sys/inotify.h>

#include "base/readdir.h"
#include "base/stat.h"
#include "base/wire.h"

struct host_access {
	struct host_fd own_descriptors; /* /proc/self/fd */
};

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

int host_pin(struct host_pin dir, const char *name, struct host_pin *out);
int host_pin_directory(struct host_pin dir, const char *name, struct host_pin *out);
int host_access(struct host_pin dir, const char *name, int mode);
bool host_is_kernel_interface(struct host_pin pin);

/* The pin must be of a regular file. Of `flags`, only status flags such as O_NONBLOCK count. */
int host_open(const struct host_access *host, struct host_pin pin, int flags,
	      struct host_file *out);

/* What the kernel calls the file behind one of our descriptors. Returns the length. */
int host_name_of(const struct host_access *host, struct host_fd fd, char out[PATH_MAX]);

/* Whether inotify hears of every writer there, which on a network's or FUSE's files it does not. */
bool host_reports_edits(struct host_pin pin);
/* Adds the events to the file's watch in an inotify instance. Returns the watch's number. */
int host_watch(struct host_fd inotify, struct host_fd file, uint32_t mask);
/* In bytes; 0 if there is no instance. */
int host_events_waiting(struct host_fd inotify);
/* Reads the events that wait now. A writer that never pauses cannot keep the reader here. */
void host_read_events(struct host_fd inotify,
		      void (*take)(void *self, const struct inotify_event *event), void *self);

/* Appends the `user.` attributes, each as a string and a bytes field. */
int host_read_xattrs(struct host_pin pin, struct wire_writer *out);
