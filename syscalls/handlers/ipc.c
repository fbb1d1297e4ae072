#include "syscalls/handlers/ipc.h"

#include <unistd.h>

#include "base/monotonic.h"

struct lock ipc_lock = LOCK_INIT(LOCK_SYSV_IPC);

/* Every guest is the object's creator, so the owner's bits count. */
static int check_access(const struct ipc_object *object, mode_t access)
{
	return getuid() == 0 || (object->permissions.mode & access) == access ? 0 : -EACCES;
}

int ipc_find_key(struct ipc_table *table, key_t key, unsigned flags, struct ipc_object **out)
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
	return check_access(*out, (flags | flags << 3 | flags << 6) & S_IRWXU);
}

int ipc_add(struct ipc_table *table, struct ipc_object *object, key_t key, unsigned flags)
{
	int slot = 0;

	while (slot < IPC_LIMIT && table->objects[slot])
		slot++;
	if (slot == IPC_LIMIT)
		return -ENOSPC;
	object->permissions = (struct ipc_perm){
		.__key = key,
		.uid = getuid(),
		.gid = getgid(),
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

void ipc_announce(struct ipc_table *table, const struct ipc_object *object)
{
	atomic_uint *changes = &table->changes[object->id % IPC_LIMIT];

	/* The word is odd while someone waits on it, so that other changes wake nobody. */
	if (*changes & 1) {
		(*changes)++;
		tracer_wake();
	}
}

void ipc_remove(struct ipc_table *table, struct ipc_object *object)
{
	table->objects[object->id % IPC_LIMIT] = NULL;
	ipc_announce(table, object);
	free(object);
}

int ipc_find(struct task *task, struct ipc_table *table, int id, mode_t access,
	     struct ipc_object **out)
{
	if (id < 0)
		return -EINVAL;
	*out = table->objects[id % IPC_LIMIT];
	if (!*out || (*out)->id != id)
		return task->wait.word == &table->changes[id % IPC_LIMIT] ? -EIDRM : -EINVAL;
	return check_access(*out, access);
}

void ipc_set_permissions(struct ipc_object *object, const struct ipc_perm *given)
{
	struct ipc_perm *permissions = &object->permissions;

	permissions->uid = given->uid;
	permissions->gid = given->gid;
	permissions->mode = (permissions->mode & ~ACCESSPERMS) | (given->mode & ACCESSPERMS);
	object->changed = time(NULL);
}

long ipc_wait(struct task *task, struct ipc_table *table, const struct ipc_object *object,
	      int64_t timeout_ms)
{
	atomic_uint *changes = &table->changes[object->id % IPC_LIMIT];
	int64_t now = monotonic_ms();
	/* The clock is cut to milliseconds, and a time-out must not come early. */
	int64_t deadline = task->wait.word == changes ? task->wait.deadline : now + timeout_ms + 1;
	int64_t left = deadline - now;

	if (timeout_ms == 0 || (timeout_ms > 0 && left <= 0))
		return -EAGAIN;
	vfs_wait_cancel(&task->wait);
	*changes |= 1;
	task->wait.word = changes;
	task->wait.seen = *changes;
	task->wait.no_restart = true;
	task->wait.deadline = deadline;
	if (timeout_ms > 0)
		task->wait.retry_ms = left < INT_MAX ? (unsigned)left : INT_MAX;
	return VFS_WAIT;
}

long ipc_unless_waiting(struct task *task, long result)
{
	if (result != VFS_WAIT && task->wait.no_restart)
		vfs_wait_cancel(&task->wait);
	return result;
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
