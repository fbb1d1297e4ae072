/*
 * A VFS over a small temporary tree, with this process as its only guest. The unit tests and the
 * fuzz targets share it, so it does not use cmocka: what must never happen aborts.
 *
 *   project/   the target: file, twin (a hard link of it), other, .env, fifo, dir/inner,
 *              dir/sub/deep, empty/, link -> file, dirlink -> dir, loop -> loop,
 *              out -> ../outside, and state/, which is hidden
 *   shown/     file                   frozen/    file; read-only
 *   system/    file, private          home/      empty inside; the host's has a secret
 *   outside/   not in the view        scratch/   the scratch layer
 */
#pragma once

#include "vfs/vfs.h"

#define RIG_NAME "cordon-rig-XXXXXX"

enum {
	RIG_PID = 77,
	/* The guest's descriptors. It knows of none of this process's others. */
	RIG_FIRST_FD = 200,
	RIG_FD_COUNT = 8,
	RIG_PARTS = 5,
};

struct rig {
	char root[64];
	struct host_fd scratch;
	size_t cache_bytes;	 /* for the next start */
	uint32_t *frozen_frames; /* likewise; see protocol/plan.h */
	bool is_started;
	struct vfs_caller caller;
	struct vfs_wait wait;

	char part_paths[RIG_PARTS][80];
	struct view_part parts[RIG_PARTS];
	struct view view;
	struct view_part *complete_parts;
	ino_t linked_inode; /* of project/file and project/twin */
	struct wire_writer host_before;
	int descriptors_before;
};

#define REQUIRE(condition) ((condition) ? (void)0 : rig_fail(__FILE__, __LINE__, #condition))
_Noreturn void rig_fail(const char *file, int line, const char *condition);

/* Makes the tree in a new directory under `parent`. */
struct rig *rig_create(const char *parent);
void rig_destroy(struct rig *rig);

/* Opens the scratch layer as it stands, and enters the project if it can. */
int rig_start(struct rig *rig);
/* Requires that no descriptor has leaked, and that the host's files are as they were made. */
void rig_stop(struct rig *rig);
/* The scratch layer may be touched only while the rig is stopped. */
void rig_empty_scratch(struct rig *rig);
void rig_write_journal(struct rig *rig, const void *bytes, size_t size);
size_t rig_read_journal(struct rig *rig, char **out);

/* As vfs_open(), but never waits, and requires a descriptor that is safe in a guest's hands. */
int rig_open(struct rig *rig, struct vfs_path path, int flags, mode_t mode, struct host_fd *out);
/* Makes a copy of `fd` the guest's descriptor `number`. */
void rig_give(struct host_fd fd, int number);

static inline struct vfs_path rig_path(const char *text)
{
	return (struct vfs_path){.dir = AT_FDCWD, .text = text};
}

/* support_vfs_script.c, which describes the language. The result is the last line's. */
long rig_run(struct rig *rig, const char *script);
/* The name of each operation, and then NULL. */
const char *rig_operation(size_t index);

/* support_vfs_survey.c. One line for each file in the view, of all that must outlast a restart. */
char *rig_survey(struct rig *rig);
/* Stops and starts, and requires the same survey before and after. */
void rig_restart(struct rig *rig);
/* Appends the names in a directory, each with its NUL, reading `batch` of them at a time. */
long rig_list(struct rig *rig, int fd, size_t batch, struct wire_writer *out);
