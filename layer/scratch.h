/*
 * The scratch layer's backing files, in `data/`. This is the only place where the VFS creates,
 * writes or removes anything. Names are generated, and modes are always 0600 or 0700.
 *
 * `close` is not seen, so every description made for a guest carries a tag: an
 * open-file-description lock on a byte of its own. The kernel drops it when the last copy or
 * mapping goes, which tells exactly whether a file is still open, and /proc/TID/fdinfo shows which
 * description a descriptor has. Guests' own locks never reach the kernel, so they cannot disturb
 * the tags.
 */
#pragma once

#include <stdatomic.h>

#include "vfs/host.h"

struct scratch {
	struct host_fd data;
	char *path; /* on the host; never shown to guests */
	_Atomic uint64_t last_tag;
};

struct scratch_file {
	struct host_fd fd;
};

static inline void scratch_file_close(struct scratch_file *file)
{
	host_fd_close(&file->fd);
}

#define scoped_scratch_file __attribute__((cleanup(scratch_file_close))) struct scratch_file

enum scratch_kind {
	SCRATCH_CONTENT = 'f',
	SCRATCH_FIFO = 'p', /* the other two last for one run only */
	SCRATCH_STAND_IN = 'd',
};

struct scratch_name {
	enum scratch_kind kind;
	uint64_t number;
};

static inline struct scratch_name scratch_content(uint64_t number)
{
	return (struct scratch_name){SCRATCH_CONTENT, number};
}

int scratch_init(struct scratch *scratch, const struct host_access *host, struct host_fd sandbox);
void scratch_free(struct scratch *scratch);

/* Of `flags`, the access mode, O_TRUNC and the status flags count. */
int scratch_open(struct scratch *scratch, struct scratch_name name, int flags,
		 struct scratch_file *out);
int scratch_create_content(struct scratch *scratch, uint64_t number, int flags,
			   struct scratch_file *out);
int scratch_create_unopened(struct scratch *scratch, struct scratch_name name);
void scratch_remove(struct scratch *scratch, struct scratch_name name);
/* Gives a backing file a second name, outside the layer. */
int scratch_link(struct scratch *scratch, struct scratch_name name, struct host_fd directory,
		 const char *new_name);
int scratch_stat(struct scratch *scratch, struct scratch_name name, struct statx *out);
int scratch_set_times(struct scratch *scratch, uint64_t number, const struct timespec times[2]);
int scratch_touch(struct scratch_file file);
int scratch_truncate(struct scratch_file file, off_t length);

/* Fills an empty file, by a reflink where the file system can, and keeps holes. */
int scratch_fill(struct scratch_file file, struct host_file source, off_t size);
/* As scratch_fill(), and returns how many bytes it had to write. */
off_t scratch_fill_counting(struct scratch_file file, struct host_file source, off_t size);

/* Puts the content files with these numbers on the disk. Those that are gone are skipped. */
int scratch_sync(struct scratch *scratch, const struct wire_writer *numbers);

/* Removes everything but the content files that `wanted` accepts. */
int scratch_tidy(struct scratch *scratch, bool (*wanted)(void *self, uint64_t number), void *self);

/* `flags` are those that the file was opened with. */
int scratch_tag(struct scratch *scratch, struct scratch_file file, int flags);
/* Whether another description than `file` carries `tag`, or any tag if that is 0. */
bool scratch_tag_held(struct scratch_file file, uint64_t tag);
bool scratch_in_use(struct scratch *scratch, struct scratch_name name, uint64_t tag);
