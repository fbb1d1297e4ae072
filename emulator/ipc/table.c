#include "emulator/ipc/table.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "base/results.h"

/* The queues in which somebody may be waiting, so that other changes wake nobody. */
static bool is_awaited[IPC_WAIT_QUEUES];

static bool is_owner(const struct credentials *own, const struct ipc_perm *permissions)
{
	return own->user.effective == permissions->uid || own->user.effective == permissions->cuid;
}

static bool is_member(const struct credentials *own, gid_t group)
{
	return own->group.file == group || credentials_list_group(own, group);
}

static int check_access(const struct caller *caller, const struct ipc_object *object, mode_t access)
{
	const struct credentials *own = caller->credentials;
	const struct ipc_perm *permissions = &object->permissions;
	const bool is_in_group =
		is_member(own, permissions->gid) || is_member(own, permissions->cgid);
	const int shift = is_owner(own, permissions) ? 0 : is_in_group ? 3 : 6;

	if (access == IPC_OWNERSHIP)
		return shift == 0 || credentials_can(own, CAP_SYS_ADMIN) ? 0 : -EPERM;
	return (permissions->mode << shift & access) == access ||
			       credentials_can(own, CAP_IPC_OWNER)
		       ? 0
		       : -EACCES;
}

int ipc_find_key(const struct caller *caller, struct ipc_table *table, key_t key, unsigned flags,
		 struct ipc_object **out)
{
	*out = NULL;
	for (size_t i = 0; i < IPC_LIMIT && key != IPC_PRIVATE && !*out; i++) {
		if (table->objects[i] && table->objects[i]->permissions.__key == key)
			*out = table->objects[i];
	}
	if (!*out)
		return key == IPC_PRIVATE || (flags & IPC_CREAT) ? 0 : -ENOENT;
	if ((flags & IPC_CREAT) && (flags & IPC_EXCL))
		return -EEXIST;
	return check_access(caller, *out, (flags | flags << 3 | flags << 6) & S_IRWXU);
}

int ipc_add(const struct caller *caller, struct ipc_table *table, struct ipc_object *object,
	    key_t key, unsigned flags)
{
	int slot = 0;

	while (slot < IPC_LIMIT && table->objects[slot])
		slot++;
	if (slot == IPC_LIMIT)
		return -ENOSPC;
	object->permissions = (struct ipc_perm){
		.__key = key,
		.uid = caller->credentials->user.effective,
		.gid = caller->credentials->group.effective,
		.mode = flags & ACCESSPERMS,
		.__seq = table->sequence++,
	};
	object->permissions.cuid = object->permissions.uid;
	object->permissions.cgid = object->permissions.gid;
	object->id = object->permissions.__seq * IPC_LIMIT + slot;
	object->changed = time(NULL);
	table->objects[slot] = object;
	return object->id;
}

void ipc_announce(const struct caller *caller, const struct ipc_object *object)
{
	if (is_awaited[object->id % IPC_WAIT_QUEUES])
		caller_need(caller,
			    (struct emulator_frame){NEED_WAKE, .place = (uint64_t)object->id}, "",
			    0, NULL);
	is_awaited[object->id % IPC_WAIT_QUEUES] = false;
}

void ipc_remove(const struct caller *caller, struct ipc_table *table, struct ipc_object *object)
{
	table->objects[object->id % IPC_LIMIT] = NULL;
	ipc_announce(caller, object);
	free(object);
}

int ipc_find(const struct caller *caller, struct ipc_table *table, int id, mode_t access,
	     struct ipc_object **out)
{
	if (id < 0)
		return -EINVAL;
	*out = table->objects[id % IPC_LIMIT];
	if (!*out || (*out)->id != id)
		return caller->has_waited ? -EIDRM : -EINVAL;
	return check_access(caller, *out, access);
}

void ipc_set_permissions(struct ipc_object *object, const struct ipc_perm *given)
{
	struct ipc_perm *permissions = &object->permissions;

	permissions->uid = given->uid;
	permissions->gid = given->gid;
	permissions->mode = (permissions->mode & ~ACCESSPERMS) | (given->mode & ACCESSPERMS);
	object->changed = time(NULL);
}

long ipc_wait(const struct caller *caller, const struct ipc_object *object, int64_t timeout_ms,
	      int detail)
{
	const struct emulator_frame need = {NEED_WAIT, .value = timeout_ms,
					    .place = (uint64_t)object->id};

	if (timeout_ms == 0)
		return -EAGAIN;
	is_awaited[object->id % IPC_WAIT_QUEUES] = true;
	return caller_need(caller, need, &detail, sizeof(detail), NULL) ?: VFS_WAIT;
}

struct ipc_census ipc_take_census(const struct ipc_table *table)
{
	struct ipc_census census = {.units = table->units};

	for (int i = 0; i < IPC_LIMIT; i++) {
		census.count += table->objects[i] != NULL;
		if (table->objects[i])
			census.highest_index = i;
	}
	return census;
}

int ipc_id_at(const struct ipc_table *table, int index)
{
	const struct ipc_object *object = index < 0 ? NULL : table->objects[index % IPC_LIMIT];

	return object ? object->id : -EINVAL;
}

void ipc_print_key(const struct ipc_object *object, struct wire_writer *out)
{
	wire_print(out, "%10d %10d  %4o ", object->permissions.__key, object->id,
		   object->permissions.mode);
}

void ipc_print_owners(const struct ipc_object *object, struct wire_writer *out)
{
	const struct ipc_perm *permissions = &object->permissions;

	wire_print(out, " %5u %5u %5u %5u", permissions->uid, permissions->gid, permissions->cuid,
		   permissions->cgid);
}
