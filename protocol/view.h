/* What a sandbox's file tree is made of. The launcher decides it, and the VFS builds it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <sys/types.h>

#include "protocol/candidates.h"
#include "protocol/deny_rules.h"
#include "protocol/image_owners.h"
#include "protocol/name_filter.h"

enum view_kind {
	VIEW_TARGET,	  /* the project: its changes are kept for review */
	VIEW_SYSTEM,	  /* a host path, of which only what every user may read */
	VIEW_SHOWN,	  /* a host path named by --allow-read, and so not withheld by default */
	VIEW_EMPTY,	  /* an empty directory that hides whatever the host has there */
	VIEW_LINK,	  /* a symbolic link that leads to another part, such as /bin */
	VIEW_REPOSITORY,  /* the target's, if elsewhere; it counts as part of the project */
	VIEW_HOME,	  /* as an empty one, but it shows `source`, and no file moves in or out */
	VIEW_FILE,	  /* a file that holds `text`, whatever the host has there */
	VIEW_KERNEL_FILE, /* the host's own, in /proc, /sys or /dev; only from view_complete() */
	/* From here on, the host has no part in them. */
	VIEW_KERNEL_LINK,   /* a symbolic link there; only from view_complete() */
	VIEW_KERNEL_TEXT,   /* a file there that holds `text`; likewise */
	VIEW_KERNEL_REPORT, /* a file there that cordon-emulator writes at each open; likewise */
	VIEW_KERNEL_EMPTY,  /* an empty directory there; likewise */
};

/*
 * `path` is absolute, has no symbolic link, `.` or `..` in it, and is the same inside and on the
 * host. Missing parents become empty directories. A deeper part covers a shallower one, and of two
 * with one path the later wins. Every view gets /proc, /sys and /dev (with /dev/shm); other
 * parts may lie under /dev/shm, but nowhere else under those three.
 */
struct view_part {
	enum view_kind kind;
	const char *path;
	const char *link;   /* VIEW_LINK: its text */
	const char *source; /* VIEW_HOME: the host's directory */
	const char *text;   /* VIEW_FILE and VIEW_KERNEL_TEXT: its content */
	size_t size;	    /* of that, if it is binary; else 0 */
	mode_t mode;	    /* VIEW_EMPTY, which root owns if it is sticky; VIEW_FILE, unless 0 */
	gid_t group;	    /* likewise, unless it is 0 */
	bool read_only;	    /* changes fail with EROFS */
	bool is_removable;  /* VIEW_EMPTY: rmdir(2) takes it as any other directory */
	bool is_decoy;	    /* VIEW_FILE: the launcher hears of each open */
};

static inline size_t view_file_size(const struct view_part *part)
{
	return part->size ? part->size : strlen(part->text);
}

enum task_file_source {
	FROM_HOST, /* whose own file says nothing that it should not */
	FROM_TEXT,
	/* vfs/proc/text.c writes the rest at each open. */
	FROM_AUXV,
	FROM_CMDLINE,
	FROM_COMM,
	FROM_MAPS,
	FROM_MOUNTINFO, /* only its start, up to the root's device number; `text` follows */
	FROM_STATUS,
	TASK_FILE_SOURCES,
};

/* A file or a link in /proc/PID. */
struct task_file {
	char name[24];
	mode_t mode;
	bool of_init_too; /* and of zombies */
	enum task_file_source source;
	const char *text; /* of a link, or of a file that never changes */
};

/* A directory that is never visible, wherever it turns up. */
struct view_hidden {
	dev_t device;
	ino_t inode;
};

enum {
	FIRST_SYNTHETIC_MINOR = 0xfff00, /* of the devices that /proc, /sys and /dev claim */
};

struct view {
	const struct view_part *parts;
	size_t count;
	struct view_hidden state; /* cordon's state directory */
	struct deny_rules deny_rules;
	struct candidates candidates;
	bool metacopies_small_files; /* for tests; see vfs/lower/metacopy.h */
	struct name_filter noted_names;
	const char *image; /* if not NULL, the VIEW_SYSTEM parts are its entries, and show all */
	const struct image_owner *image_owners; /* only with --root; as a node stores them */
	size_t image_owner_count;

	/* view_complete() sets the rest. */
	const struct task_file *task_files;
	size_t task_file_count;
	int most_watches; /* of the user's inotify watches, for vfs/lower/freshness.h */
};

/*
 * The view as the VFS takes it: with the kernel's files, and with each part after those that it
 * lies under. The caller frees the result's `parts`, and the rest is borrowed.
 */
struct view view_complete(const struct view *view);
