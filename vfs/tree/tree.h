/*
 * The tree in memory.
 *
 * A node stands for a file, and an entry for a name in a directory. An entry is either a cached
 * answer from below (the host, the view, /proc), which expires, or a change, which hides what is
 * below and is in the journal. A directory of the host is never copied: its node keeps the entry
 * it came from, its `origin`, and goes on showing that host directory wherever it is moved.
 *
 * Nothing is freed during a call. Each call is a session, which holds `vfs.sessions` shared, and
 * only the sweep, which holds it exclusively, frees nodes and entries or closes a directory's
 * descriptor. So pointers need no reference counts; what outlives a call is pinned.
 *
 * Lock order: sessions; a handle, or the lock table; changes; a directory (two at once only under
 * `changes`); a node; the leaves (identities, memory).
 */
#pragma once

#include <pthread.h>

#include "base/id_map.h"
#include "base/scoped.h"
#include "layer/journal.h"
#include "layer/scratch.h"
#include "protocol/lookup_cache.h"
#include "vfs/tree/host.h"
#include "vfs/vfs.h"

enum mount_kind {
	MOUNT_PLAIN,  /* the view's own directories, and host paths shown as they are */
	MOUNT_TARGET, /* the project */
	MOUNT_SYSTEM, /* only what every user may read */
	MOUNT_PROC,   /* the last three are the kernel's: no name in them can change */
	MOUNT_SYS,
	MOUNT_DEV,
};

struct mount {
	enum mount_kind kind;
	bool read_only;
	bool from_host;
	bool is_home;  /* the view's VIEW_HOME */
	bool is_image; /* a part of an image, which sets `is_home` too: see place_image_part() */
	bool in_home;  /* a part below that, which the host has in `real_parent` */
	struct host_pin real_parent;
	bool is_file; /* a VIEW_FILE: the sealed memfd `content` stands in for the host's file */
	struct host_fd content;
	struct mount *next;
};

enum directory_kind {
	DIRECTORY_PLAIN, /* nothing below */
	DIRECTORY_HOST,
	DIRECTORY_PROC,
	DIRECTORY_TERMINALS,
};

struct directory {
	pthread_mutex_t lock; /* the table, and the fields of its entries */
	enum directory_kind kind;
	struct entry **buckets;
	size_t bucket_count;
	size_t count;
	struct blob *host_names; /* the host's listing, lately; freed by the sweep too */
	_Atomic uint64_t host_names_expire;
	atomic_int host;	   /* an O_PATH descriptor of the origin, or -1 */
	atomic_bool gone;	   /* the host has no directory at the origin now */
	atomic_bool barred;	   /* a system directory that not every user may search */
	atomic_bool holds_changes; /* so it stays when the host's goes */
	_Atomic int64_t surveyed;  /* its ctime when withhold_survey() saw it, or 0 */
	atomic_uint incarnation;   /* counts the times that all its names have expired */
	atomic_uint questions;	   /* these three are prefetch.c's */
	atomic_uint prefetched_below;
	_Atomic uint64_t questions_expire;
	uint64_t watch_tried; /* these two are freshness.c's */
	_Atomic uint64_t watched;
};

struct proc_address {
	int kind;
	pid_t tid;
	int number;
};

struct blob {
	size_t size;
	uint8_t bytes[];
};

struct node {
	pthread_mutex_t lock; /* from `state` to `answer` */
	struct node_state state;
	_Atomic uint64_t device; /* as guests see them */
	_Atomic uint64_t inode;
	struct timespec birth;
	struct file_id backing_id;
	uint64_t twin; /* the number of a FIFO's, or 0 */
	struct blob *xattrs;
	struct ruling *ruling; /* on a file that might be secret; see vfs/lower/withhold.h */
	struct answer_node *_Atomic answer; /* its record in the guests' cache, if it has one */

	mode_t type; /* S_IFMT bits; like the next three, never changes */
	char *link;
	struct directory *directory;
	struct proc_address proc;

	struct watch *watches;	    /* these four are under the watches' lock */
	struct entry *watched_name; /* where the host has it, while guests watch it */
	unsigned watched_names;	    /* how many of those are in this directory */
	int host_watch;

	_Atomic uint64_t id; /* its number in the journal, or 0; set under `changes` */
	uint32_t names;	     /* changed entries that lead to it; under `changes` */
	const struct mount *_Atomic mount;
	struct entry *_Atomic origin; /* the name it has below, if it came from there */
	struct entry *_Atomic home;   /* the name by which it was last reached */
	_Atomic uint64_t expires;
	_Atomic int64_t opened_at;
	atomic_uint pins;
	atomic_uint executions;
	atomic_uint fifo_opens[2];  /* by readers, by writers */
	atomic_bool restless;	    /* see freshness_is_restless() */
	atomic_bool opened_on_host; /* so a guest may still hold the host's file */
	atomic_bool locked;	    /* a guest has taken a lock on it */
	bool linkable;		    /* made with O_TMPFILE and without O_EXCL */
	atomic_bool shared;	    /* had several names on the host */
	atomic_bool off_limits;	    /* a procfs, a sysfs or the like of the host's */
	atomic_bool denied_copy;    /* withheld in this run, though the layer has its content */
	bool flushed;		    /* its backing file is on the disk; under `lock` */
	bool from_view;
	bool orphaned;
	bool counted;	       /* towards the limit on inodes; under `changes` */
	atomic_bool witnessed; /* the operator knows that its content is new */
	bool marked;
	struct node *next;
	struct node *next_orphan;
	struct node *next_marked;
};

struct entry {
	struct entry *next;
	struct node *parent;
	struct node *_Atomic node; /* NULL: no such name */
	struct node *anchor;	   /* the recorded directory that has this entry as its origin */
	struct node *watched;	   /* the latest to have this as its `watched_name` */
	const struct mount *part;  /* a part of the view starts here */
	struct baseline *_Atomic baseline;
	struct answer_key *answer;
	uint64_t expires;
	unsigned incarnation; /* of its directory, when it was fetched */
	uint32_t hash;
	atomic_bool changed;
	bool covers; /* when it was changed, there was something below */
	bool fixed;  /* a part, or on the way to one */
	bool exempt; /* named by the operator */
	bool marked;
	char name[];
};

struct credentials {
	uid_t uid;
	gid_t gid;
	gid_t *groups;
	size_t group_count;
};

/* Unlinked files whose backing file a guest may still have open, oldest first. */
struct orphans {
	struct node *first;
	struct node *last;
	int64_t next_check;
};

/* What has happened since the journal was last synced. The lists hold backing files' numbers. */
struct unsynced {
	time_t since;	  /* the first change, or 0 */
	uint64_t last_id; /* higher numbers were given out after the sync */
	bool earlier_runs_are_synced;
	struct backing_list expected;
	struct backing_list removed; /* kept until the next sync */
	uint64_t removed_bytes;
};

struct vfs {
	pthread_rwlock_t sessions;
	pthread_mutex_t changes; /* the journal, the orphans, and every change of a name or state */
	struct node *root;
	struct node *_Atomic nodes;
	struct orphans orphans;
	struct mount *mounts;
	const char *target;
	const struct view_part *home; /* the VIEW_HOME, if there is one */
	const char *image;	      /* the view's */
	struct view_hidden hidden;
	struct deny_rules deny_rules; /* borrowed from the view */
	struct credentials credentials;
	struct vfs_guests guests;
	struct host_access host;
	struct scratch scratch;
	char *scratch_path; /* on the host; never shown to guests */
	struct journal journal;
	struct unsynced unsynced; /* under `changes` */
	_Atomic uint64_t last_id;
	uint64_t seed;

	pthread_mutex_t identities_lock;
	struct id_map files;	 /* the inode behind a descriptor -> node */
	struct id_map stand_ins; /* -> handle */

	struct id_map lost_links; /* never changes once the journal has been read */

	_Atomic uint64_t generations[GENERATION_KINDS];
	atomic_uint host_edits; /* counts those that have been noticed */

	atomic_size_t memory;
	atomic_size_t sweep_at;
	size_t cache_bytes;
	atomic_uint open_directories;
	unsigned directory_budget;
	atomic_bool journal_bloated;
	_Atomic int64_t next_sweep_attempt;

	struct freshness *freshness;
	struct handles *handles;
	struct withholding *withholding;
	struct readahead *readahead;
	struct locks *locks;
	struct watches *watches;
	struct janitor *janitor;
	struct quota *quota;
	struct publisher *_Atomic publisher;
	struct terminals *terminals;
	struct inherited *inherited;
};

enum {
	FIRST_SYNTHETIC_MINOR = 0xfff00, /* of the devices that /proc, /sys and /dev claim */
};

/* Inode numbers of synthetic files start here, below those of the scratch layer. */
#define FIRST_SYNTHETIC_INODE (UINT64_C(1) << 51)

#define for_each_node(each, vfs) for (struct node *each = (vfs)->nodes; each; each = each->next)

#define for_each_entry(each, table)                                  \
	for (struct entry *each = directory_next(table, NULL); each; \
	     each = directory_next(table, each))

/* Zeroed memory that counts towards VFS_MEMORY_LIMIT. */
void *vfs_allocate(struct vfs *vfs, size_t size);
void vfs_free(struct vfs *vfs, void *memory);
struct blob *blob_create(struct vfs *vfs, const void *bytes, size_t size);

/* A node with no name yet, or NULL. `link` is a symbolic link's text. */
struct node *node_create(struct vfs *vfs, mode_t type, const char *link);
/* As node_create(), for a file that is not the host's: it belongs to the user, and is new. */
struct node *node_create_own(struct vfs *vfs, enum node_source source, mode_t mode,
			     const char *link);
void node_free(struct vfs *vfs, struct node *node);
struct node_state node_state(struct node *node);
struct node *node_pin(struct node *node);
void node_unpin(struct node *node);
/* The directory that holds it; the root for the root. */
struct node *node_parent(struct node *node);
/* Returns the length. `*deleted` tells whether the name has been removed. */
int node_path(struct node *node, char out[PATH_MAX], bool *deleted);

/* These need the directory's lock, or the sweep's. */
struct entry *directory_find(struct vfs *vfs, struct directory *directory, const char *name);
struct entry *directory_find_or_add(struct vfs *vfs, struct node *parent, const char *name);
struct entry *directory_next(struct directory *directory, struct entry *previous);
void entry_set(struct entry *entry, struct node *node, struct record_name name);
/* Frees the entries that are not marked, and unmarks the others. */
void directory_prune(struct vfs *vfs, struct directory *directory);

static inline bool mount_is_kernel(const struct mount *mount)
{
	return mount->kind >= MOUNT_PROC;
}

/* Whether files cannot move or be linked between the two. */
static inline bool mounts_are_apart(const struct mount *left, const struct mount *right)
{
	return left != right &&
	       (mount_is_kernel(left) || mount_is_kernel(right) || left->is_home || right->is_home);
}

/* It shows a directory of the host, but not the one at its own path. */
static inline bool is_home_root(const struct node *node)
{
	return node->from_view && node->mount->is_home && node->directory &&
	       node->directory->kind == DIRECTORY_HOST;
}

/* Whether a guest or the host has removed it. */
bool directory_removed(struct node *node);

struct vfs *session_begin(struct vfs *vfs);
void session_end(struct vfs **session);

/* Keeps every node and entry alive to the end of the block. Sessions never nest. */
#define scoped_session(vfs_pointer)                                         \
	__attribute__((cleanup(session_end), unused)) struct vfs *session = \
		session_begin(vfs_pointer)
