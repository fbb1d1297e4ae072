/*
 * The tree in memory.
 *
 * A node stands for a file, and an entry for a name in a directory. An entry is either a cached
 * answer from below (the host, the view, /proc), which expires, or a change, which hides what is
 * below and is in the journal. A directory of the host is never copied: its node keeps the entry
 * it came from, its `origin`, and goes on showing that host directory wherever it is moved.
 *
 * A change may still lie in the index of a frozen layer. It comes into the tree when its name is
 * first asked for; see vfs/overlay/replay.h.
 *
 * Nothing is freed during a call. Each call is a session, which holds `vfs.sessions` shared, and
 * only vfs/reclaim.c, which holds it exclusively, frees nodes and entries or closes a directory's
 * descriptor. So pointers need no reference counts; what outlives a call is pinned.
 */
#pragma once

#include "base/lock.h"
#include "layer/frozen.h"
#include "layer/git_state.h"
#include "layer/journal.h"
#include "layer/scratch.h"
#include "protocol/inherited.h"
#include "protocol/lookup_cache.h"
#include "protocol/view.h"
#include "vfs/api/calls.h"
#include "vfs/api/usage.h"
#include "vfs/tree/host.h"

enum mount_kind {
	MOUNT_PLAIN,  /* the view's own directories, and host paths shown as they are */
	MOUNT_TARGET, /* the project */
	MOUNT_SYSTEM, /* only what every user may read */
	MOUNT_PROC,   /* from here on they are the kernel's, and no name in them can change */
	MOUNT_SYS,
	MOUNT_DEV,
};

struct mount {
	enum mount_kind kind;
	uint8_t id; /* how far it comes after the root in /proc/PID/mountinfo */
	bool read_only;
	bool from_host;
	bool is_home;  /* the view's VIEW_HOME */
	bool is_image; /* a part of an image, which sets `is_home` too: see place_image_part() */
	bool in_home;  /* a part below that, which the host has in `real_parent` */
	struct host_pin real_parent;
	bool is_file; /* a VIEW_FILE: the sealed memfd `content` stands in for the host's file */
	bool is_removable;
	bool is_shared_memory; /* /dev/shm */
	bool is_decoy;
	struct host_fd content;
	mode_t file_mode;
	gid_t file_group;
	struct mount *next;
};

struct entry;

struct name_visitor {
	dir_visitor *visit;
	void *self;
};

/* For a directory whose names are made up on demand. Both are called with its lock held. */
struct directory_ops {
	/* Sets `entry->node` to what has that name now. */
	int (*refresh)(struct entry *entry);
	int (*list)(struct node *directory, struct name_visitor visitor);
};

struct directory {
	struct lock lock; /* the table, and the fields of its entries */
	struct entry **buckets;
	size_t bucket_count;
	size_t count;
	const struct directory_ops *ops; /* or NULL */
	bool shows_host;		 /* the names below it are those of the host's directory */
	atomic_int host;		 /* an O_PATH descriptor of the origin, or -1 */
	atomic_bool gone;		 /* the host has no directory at the origin now */
	atomic_bool barred;		 /* a system directory that not every user may search */
	atomic_bool holds_changes;	 /* so it stays when the host's goes */
	atomic_bool has_git_snapshot;	 /* as in its node's state */
	atomic_uint incarnation;	 /* counts the times that all its names have expired */
	struct blob *host_names;	 /* the host's listing, lately */
	_Atomic uint64_t host_names_expire;
	_Atomic int64_t aliases_scanned; /* its ctime when aliases_scan() saw it, or 0 */
	struct {
		atomic_uint questions;
		atomic_uint fetched_below;
		_Atomic uint64_t expires;
		atomic_uint misses; /* since its listing was last cached */
	} prefetch;
	struct {
		uint64_t tried;
		_Atomic uint64_t term;
	} freshness;
};

struct blob {
	size_t size;
	uint8_t bytes[];
};

struct node {
	mode_t type;		     /* S_IFMT bits; never changes */
	char *link;		     /* never changes */
	struct directory *directory; /* never changes */
	bool from_view;

	struct lock lock; /* the fields of this paragraph */
	struct node_state state;
	_Atomic uint64_t device; /* as guests see it */
	_Atomic uint64_t inode;	 /* as guests see it */
	struct timespec birth;
	struct blob *xattrs;

	_Atomic uint64_t id; /* its number in the journal, or 0; set under `changes` */
	uint32_t names;	     /* changed entries that lead to it; under `changes` */
	const struct mount *_Atomic mount;
	struct entry *_Atomic origin; /* the name it has below, if it came from there */
	struct entry *_Atomic home;   /* the name by which it was last reached */
	atomic_uint pins;
	struct node *next;

	/* What vfs/lower/ has found out about the host's file. */
	struct {
		_Atomic uint64_t expires;
		atomic_bool recently_edited; /* see freshness_is_recent_edit() */
		atomic_bool shared;	     /* it had several names */
		atomic_bool off_limits;	     /* a procfs, a sysfs or the like */
		atomic_bool
			denied_copy; /* withheld in this run, though the layer has its content */
		bool substituted;    /* guests read the launcher's copy of it; under `lock` */
	} lower;

	/* What vfs/overlay/ keeps on its backing file. */
	struct {
		struct file_id backing_id; /* under `lock` */
		uint64_t
			frozen_backing; /* the frozen file that guests were given, or 0; likewise */
		uint64_t frozen_bytes;	/* what that is counted with; under `changes` */
		bool flushed;		/* it is on the disk; under `lock` */
		bool counted;		/* towards the limit on inodes; under `changes` */
		bool orphaned;		/* under `changes` */
		bool dropped;		/* its name shows the host's again; under both */
		atomic_bool is_base;	/* a baseline has its backing file for content */
		struct timespec differed; /* its ctime when it last differed from its base */
		atomic_bool is_being_copied;
		atomic_uint keepers;	  /* the copy must stay while this is not 0 */
		atomic_schar is_database; /* 1 or -1, once that is known */
		struct node *next_orphan;
	} overlay;

	/* What guests have done with it. */
	struct {
		_Atomic int64_t opened_at;
		atomic_uint executions;
		atomic_bool opened_on_host; /* so a guest may still hold the host's file */
		_Atomic pid_t writer;	    /* the process that last opened it to write */
		atomic_uint opens;
		atomic_bool was_guessed; /* it was last opened ahead */
		atomic_bool lists;	 /* it is a program that has read a directory */
		atomic_bool locked;
		atomic_bool wants_tags;	 /* see vfs/overlay/host_tags.h */
		atomic_bool mirror_ends; /* it is being copied so that the host's can be unlocked */
		atomic_bool spoiled;	 /* the host has written to it under a guest's lock */
		atomic_bool audited;	 /* the operator knows that its content is new */
		bool linkable;		 /* made with O_TMPFILE and without O_EXCL */
	} use;

	/* Each of these is private to one module, is NULL until that needs it, and goes with the
	 * node. */
	struct verdict_cache *verdict;
	struct doubt *doubt;
	struct proc_address *proc;
	struct fifo *fifo;
	struct watched *watched;
	struct cache_node *_Atomic cached;
	struct cache_history *_Atomic history; /* of a program; like `cached`, it is the cache's */

	bool marked; /* while memory is reclaimed */
	struct node *next_marked;
};

struct entry {
	struct entry *next;
	struct node *parent;
	struct node *_Atomic node; /* NULL: no such name */
	struct node *anchor;	   /* the recorded directory that has this entry as its origin */
	struct node *watched;	   /* the latest watched file that the host had under this name */
	const struct mount *part;  /* a part of the view starts here */
	struct baseline
		*baseline;	 /* written under `changes` too, so either lock serves to read it */
	struct reading *reading; /* private to vfs/overlay/bases.c */
	struct cache_key *cached;
	_Atomic int64_t vacated; /* see vfs/lower/vacated.h */
	uint64_t expires;
	unsigned incarnation; /* of its directory, when it was fetched */
	uint32_t hash;
	atomic_uint pins; /* each comes with a pin of `parent` */
	atomic_bool changed;
	bool covers; /* when it was changed, there was something below */
	bool fixed;  /* a part, or on the way to one */
	bool exempt; /* named by the operator, and so not withheld by default */
	bool marked;
	char name[];
};

/* What every part of the VFS may use. Each module keeps the rest in its own file. */
struct vfs {
	/* These are only read once vfs_create() has returned. */
	struct view view;
	const char *target;	      /* the project's path, or "" */
	const struct view_part *home; /* or NULL */
	struct vfs_guests guests;
	const struct credentials *credentials; /* those that every command starts with */
	struct owner operator_ids;	       /* as the kernel knows them */
	const struct inherited *inherited;     /* INHERITED_COUNT of them */
	struct scratch scratch;
	struct host_fd terminals; /* to the launcher; see protocol/terminals.h */
	uint64_t seed;
	struct timespec started;
	struct node *root;
	struct mount *mounts;
	void (*after_session)(void);

	struct shared_lock sessions;
	struct lock changes; /* the journal, the orphans, and every change of a name or state */
	struct journal journal;
	struct frozen_index frozen; /* a name is taken from it under its directory's lock */
	struct node *_Atomic nodes;
	_Atomic uint64_t last_id;
	_Atomic uint64_t generations[GENERATION_KINDS];

	/* These say when `after_session` has work to do. */
	atomic_size_t memory;
	atomic_size_t reclaim_at;
	atomic_uint open_directories;
};

extern struct vfs vfs;

/* Inode numbers of synthetic files start here, below those of the scratch layer. */
#define FIRST_SYNTHETIC_INODE (UINT64_C(1) << 51)

#define for_each_node(each) for (struct node *each = vfs.nodes; each; each = each->next)

#define for_each_entry(each, table)                                  \
	for (struct entry *each = directory_next(table, NULL); each; \
	     each = directory_next(table, each))

/* Zeroed memory that counts towards VFS_MEMORY_LIMIT. */
void *vfs_allocate(size_t size);
void vfs_free(void *memory);
struct blob *blob_create(const void *bytes, size_t size);

/* A node with no name yet, or NULL. `link` is a symbolic link's text. */
struct node *node_create(mode_t type, const char *link);
/* As node_create(), for a file that is not the host's: it belongs to the user, and is new. */
struct node *node_create_own(enum node_source source, mode_t mode, const char *link);
/* A node for whatever the host has at `entry`. Its attributes are not known yet. */
struct node *node_create_host(struct entry *entry, mode_t type, const char *link);
void node_free(struct node *node);
struct node_state node_state(struct node *node);
struct node *node_pin(struct node *node);
void node_unpin(struct node *node);
/* The directory that holds it; the root for the root. */
struct node *node_parent(struct node *node);
/* Returns the length. `*deleted` tells whether the name has been removed. */
int node_path(struct node *node, char out[PATH_MAX], bool *deleted);

/* These need the directory's lock, or the sessions' exclusively. */
struct entry *directory_find(struct directory *directory, const char *name);
/* Unlike directory_find(), it consults the frozen layer. NULL comes with an errno. */
struct entry *directory_find_or_add(struct node *parent, const char *name);
/* The same for the frozen layer's own records. */
struct entry *directory_add(struct node *parent, const char *name);
struct entry *directory_next(struct directory *directory, struct entry *previous);
void entry_set(struct entry *entry, struct node *node, struct record_name name);
/* The same for a name that the node's `names` counts already. */
void entry_show(struct entry *entry, struct node *node, struct record_name name);
/* Frees the entries that are not marked, and unmarks the others. */
void directory_prune(struct directory *directory);
bool directory_has_changed_names(struct directory *directory);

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
	       node->directory->shows_host;
}

/* As /proc/PID/mountinfo has it. */
static inline bool is_mount_root(const struct node *node)
{
	return node == vfs.root ||
	       (node->from_view && node->mount->id != node->origin->parent->mount->id);
}

/* Whether a guest or the host has removed it. */
bool directory_removed(struct node *node);

/* Keeps a directory and those above it in sight even if the host removes them. */
void directory_keep_visible(struct node *directory);

static inline const struct mount *entry_mount(const struct entry *entry)
{
	return entry->part ? entry->part : entry->parent->mount;
}

static inline bool entry_shows_host(const struct entry *entry)
{
	return entry->part ? entry->part->from_host : entry->parent->directory->shows_host;
}

/* Whether the host's file of this name is out of sight; see layer/git_state.h. */
static inline bool directory_hides(const struct directory *directory, const char *name)
{
	return directory->has_git_snapshot && git_is_state_name(name);
}

static inline bool entry_is_view_file(const struct entry *entry)
{
	return entry->part && entry->part->is_file;
}

/* The identity that guests see. */
static inline struct file_id node_file_id(const struct node *node)
{
	return (struct file_id){node->device, node->inode};
}

/* Takes `vfs.sessions` exclusively, unless the running ones last longer than that. */
bool sessions_exclude(int64_t patience_ms);

bool session_begin(void);
void session_end(const bool *is_outermost);

/* Keeps every node and entry alive to the end of the block. A hook may start one inside another. */
#define scoped_session() \
	__attribute__((cleanup(session_end), unused)) bool session = session_begin()
