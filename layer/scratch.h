/*
 * The layer's backing files, in `data/`. This is the only place where the supervisor creates,
 * writes or removes anything but the journal. Names are generated, and modes are always 0600 or
 * 0700.
 */
#pragma once

#include "base/number.h"
#include "base/stat.h"
#include "base/vector.h"

#define SCRATCH_DIRECTORY "data"

struct scratch {
	struct host_fd data;
	struct host_fd
		frozen; /* or none: what `data` lacks is looked for there, but only to read */
};

#define SCRATCH_NONE ((struct scratch){HOST_FD_NONE, HOST_FD_NONE})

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
	SCRATCH_FIFO = 'p',	/* lasts for one run */
	SCRATCH_STAND_IN = 'd', /* lasts for one run */
};

struct scratch_name {
	enum scratch_kind kind;
	uint64_t number;
};

struct scratch_file_name {
	char text[1 + sizeof(struct decimal)];
};

/* The numbers of some content files. */
struct backing_list {
	VECTOR_FIELDS(uint64_t);
};

static inline struct scratch_name scratch_content(uint64_t number)
{
	return (struct scratch_name){SCRATCH_CONTENT, number};
}

struct scratch_file_name scratch_name_text(struct scratch_name name);
/* Any text gives a result, whose kind may be none of the known ones. */
struct scratch_name scratch_name_parse(const char *text);

/* The caller closes `out->data`. */
int scratch_open_directory(struct host_fd sandbox, struct scratch *out);

/* Of `flags`, the access mode, O_TRUNC and the status flags count. */
int scratch_open(struct scratch scratch, struct scratch_name name, int flags,
		 struct scratch_file *out);
/* For cordon's own reading, which must leave the access time that guests see as it is. */
int scratch_peek(struct scratch scratch, uint64_t number, struct scratch_file *out);
int scratch_create_content(struct scratch scratch, uint64_t number, int flags,
			   struct scratch_file *out);
int scratch_create_unopened(struct scratch scratch, struct scratch_name name);
void scratch_remove(struct scratch scratch, struct scratch_name name);
int scratch_stat(struct scratch scratch, struct scratch_name name, struct statx *out);
int scratch_set_times(struct scratch scratch, uint64_t number, const struct timespec times[2]);
int scratch_touch(struct scratch_file file);
int scratch_truncate(struct scratch_file file, off_t length);

/*
 * Fills an empty file with the first `size` bytes of another, by a reflink where the file system
 * can, and keeps holes. Returns how many bytes it had to write, or -EINTR once `stops` has returned
 * true.
 */
off_t scratch_fill_unless(bool (*stops)(void), struct scratch_file file, struct host_fd source,
			  off_t size);

static inline off_t scratch_fill(struct scratch_file file, struct host_fd source, off_t size)
{
	return scratch_fill_unless(NULL, file, source, size);
}

/* Puts the content files with these numbers on the disk. Those that are gone are skipped. */
int scratch_sync_files(struct scratch scratch, const struct backing_list *numbers);
/*
 * Puts the sandbox's directory on the disk, with every file at its top. This comes before the first
 * sync of anything else: on Btrfs, a file that was synced earlier could be all that is left.
 */
int scratch_sync_sandbox(struct scratch scratch);
