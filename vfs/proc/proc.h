/* /proc/PID, for the sandbox's own tasks. The host-wide files in /proc are parts of the view. */
#pragma once

#include "vfs/proc/files.h"
#include "vfs/tree/descriptor.h"

/* Of /proc, and of the tasks' directories below it. */
extern const struct directory_ops proc_directory_ops;

int proc_set_address(struct node *node, struct proc_address address);
mode_t proc_mode_of(struct proc_address address);

/* Listings make no nodes, so the number comes from the address. */
static inline uint64_t proc_inode_of(struct proc_address address)
{
	return (uint64_t)address.tid << 28 | (uint64_t)(address.number & 0xffffff) << 4 |
	       (uint64_t)address.kind;
}

/* /proc itself has the kind PROC_NONE. */
static inline struct proc_address address_of_directory(const struct node *directory)
{
	return directory->proc ? *directory->proc : (struct proc_address){0};
}

typedef int address_visitor(void *self, const char *name, struct proc_address address);
/* Stops at the first result that is not 0. */
int proc_each_in_task(struct proc_address task, address_visitor *visit, void *self);

/* Whether it is one of those that openat2(2) calls so: any but `self` and `thread-self`. */
static inline bool proc_is_magic_link(const struct node *link)
{
	return link->proc->tid != 0;
}

/* Its links have no fixed text, and lead straight to a file. */
int proc_follow(const struct vfs_caller *caller, struct node *link, struct place *place);
