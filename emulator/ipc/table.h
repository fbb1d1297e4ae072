/* System V objects, private to the sandbox: their keys, ids and permissions. They end with it. */
#pragma once

#include <sys/ipc.h>
#include <time.h>

#include "emulator/caller/caller.h"

/* Each kind's own struct starts with this. */
struct ipc_object {
	int id;
	struct ipc_perm permissions;
	time_t changed;
};

/* Each kind has one of these, in its own file. */
struct ipc_table {
	struct ipc_object *objects[IPC_LIMIT];
	unsigned short sequence;
	size_t units; /* removed segments; semaphores; bytes of messages */
};

/* For the get calls. Succeeds with `*out` NULL if an object is to be made. */
int ipc_find_key(const struct caller *caller, struct ipc_table *table, key_t key, unsigned flags,
		 struct ipc_object **out);
/* Returns the id. The table takes `object`, from malloc(), unless this fails. */
int ipc_add(const struct caller *caller, struct ipc_table *table, struct ipc_object *object,
	    key_t key, unsigned flags);
/* Frees the object, and wakes those who wait for it. */
void ipc_remove(const struct caller *caller, struct ipc_table *table, struct ipc_object *object);

/* The access that it takes to change an object's permissions, or to remove it. */
#define IPC_OWNERSHIP 01000

/* `access` is that, or holds S_IRUSR and S_IWUSR. Gives -EIDRM if the task was waiting for the
 * object. */
int ipc_find(const struct caller *caller, struct ipc_table *table, int id, mode_t access,
	     struct ipc_object **out);

struct ipc_census {
	int count;
	int highest_index;
	size_t units;
};

/* For the commands with which ipcs(1) lists objects. */
struct ipc_census ipc_take_census(const struct ipc_table *table);
/* Returns the id of the object at this place in the table, or -EINVAL. */
int ipc_id_at(const struct ipc_table *table, int index);

/* IPC_SET, from a status struct, all of which start with the permissions. */
void ipc_set_permissions(struct ipc_object *object, const struct ipc_perm *given);

/* Returns VFS_WAIT, or -EAGAIN after `timeout_ms` unless that is negative. `detail` is for
 * NEED_WAITERS. */
long ipc_wait(const struct caller *caller, const struct ipc_object *object, int64_t timeout_ms,
	      int detail);
void ipc_announce(const struct caller *caller, const struct ipc_object *object);

/* A line of /proc/sysvipc begins with the first, and has the second further on. */
void ipc_print_key(const struct ipc_object *object, struct wire_writer *out);
void ipc_print_owners(const struct ipc_object *object, struct wire_writer *out);

#define for_each_object(type, each, table)              \
	for (size_t slot = 0; slot < IPC_LIMIT; slot++) \
		for (type *each = (type *)(table)->objects[slot]; each; each = NULL)
