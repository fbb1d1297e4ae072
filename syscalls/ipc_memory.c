/*
 * System V shared memory. A segment is a memfd, and a task attaches it with an mmap that the tracer
 * makes for it. Forks and exits change the count of attachments unseen, so that is read from the
 * guests' maps.
 */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/scoped.h"
#include "supervisor/ptrace/suspend.h"
#include "supervisor/ptrace/request.h"
#include "syscalls/ipc.h"
#include "supervisor/limits/memfds.h"
#include "syscalls/handlers.h"

#define SEGMENT_NAME "/memfd:SYSV"

enum {
	PAGE_BYTES = 4096
};

struct segment {
	struct ipc_object object;
	struct host_fd file;
	struct shmid_ds status;
};

static struct ipc_table *table_of(struct task *task)
{
	return &task->sandbox->ipc->tables[IPC_SEGMENT];
}

struct mapping {
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	int id;
};

/* Appends the task's mappings of segments. */
static void list_mappings(struct task *task, struct wire_writer *out)
{
	scoped_free char *text = NULL;
	char *rest = NULL;

	if (task_read_proc(task, "maps", &text) <= 0)
		return;
	for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
		const char *path = strchr(line, '/');
		struct mapping mapping = {0};

		if (!path || strncmp(path, SEGMENT_NAME, strlen(SEGMENT_NAME)) != 0)
			continue;
		mapping.start = strtoull(line, &line, 16);
		mapping.end = strtoull(line + 1, &line, 16);
		mapping.offset = strtoull(line + strlen(" rwxs"), NULL, 16);
		mapping.id = (int)strtol(path + strlen(SEGMENT_NAME), NULL, 10);
		wire_put_raw(out, &mapping, sizeof(mapping));
	}
}

static void list_all_mappings(struct sandbox *sandbox, struct wire_writer *out)
{
	scoped_writer processes = {0};

	tasks_list(sandbox, TASKS_PROCESSES, &processes);
	for_each_item(pid_t, pid, processes) {
		scoped_task task = task_find(sandbox, *pid);

		if (task)
			list_mappings(task, out);
	}
}

static shmatt_t count_attachments(const struct wire_writer *mappings, const struct segment *segment)
{
	shmatt_t count = 0;

	for_each_item(struct mapping, mapping, *mappings)
		count += mapping->id == segment->object.id && mapping->offset == 0;
	return count;
}

/* A removed segment lasts for as long as it is attached. */
static void destroy_removed(struct task *task)
{
	struct ipc_table *table = table_of(task);
	scoped_writer mappings = {0};

	if (table->units == 0)
		return;
	list_all_mappings(task->sandbox, &mappings);
	for (size_t i = 0; i < IPC_LIMIT && !mappings.failed; i++) {
		struct segment *segment = (struct segment *)table->objects[i];

		if (!segment || !(segment->object.permissions.mode & SHM_DEST) ||
		    count_attachments(&mappings, segment) > 0)
			continue;
		host_fd_close(&segment->file);
		ipc_remove(task->sandbox, table, &segment->object);
		table->units--;
	}
}

static int find_segment(struct task *task, int id, mode_t access, struct segment **out)
{
	int err = ipc_find(task, IPC_SEGMENT, id, access, (struct ipc_object **)out);

	if (err < 0 || !((*out)->object.permissions.mode & SHM_DEST))
		return err;
	destroy_removed(task);
	return ipc_find(task, IPC_SEGMENT, id, access, (struct ipc_object **)out);
}

static int fill_segment(struct sandbox *sandbox, struct segment *segment)
{
	char name[32];

	snprintf(name, sizeof(name), "SYSV%d", segment->object.id);

	int err =
		host_fd_adopt(memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING), &segment->file);

	if (err == 0 &&
	    (ftruncate(segment->file.raw, (off_t)segment->status.shm_segsz) < 0 ||
	     fcntl(segment->file.raw, F_ADD_SEALS, F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL) < 0))
		err = -EINVAL;
	return err < 0 ? err : memfds_note(sandbox, segment->file);
}

static int create_segment(struct task *task, const struct shmget_args *args)
{
	if (args->size == 0 || (args->flags & SHM_HUGETLB))
		return args->size == 0 ? -EINVAL : -ENOMEM;
	destroy_removed(task);

	struct segment *segment = calloc(1, sizeof(*segment));
	int id = segment ? ipc_add(table_of(task), &segment->object, args->key, args->flags)
			 : -ENOMEM;

	if (id < 0) {
		free(segment);
		return id;
	}
	segment->file = HOST_FD_NONE;
	segment->status = (struct shmid_ds){.shm_segsz = args->size, .shm_cpid = task->pid};

	int err = fill_segment(task->sandbox, segment);

	if (err == 0)
		return id;
	host_fd_close(&segment->file);
	ipc_remove(task->sandbox, table_of(task), &segment->object);
	return err;
}

long sys_shmget(struct task *task, const struct shmget_args *args)
{
	scoped_lock(&task->sandbox->ipc->lock);
	struct ipc_object *found;
	int err = ipc_find_key(table_of(task), args->key, args->flags, &found);

	if (err < 0 || !found)
		return err < 0 ? err : create_segment(task, args);
	return args->size > ((struct segment *)found)->status.shm_segsz ? -EINVAL : found->id;
}

static long map_segment(struct task *task, const uint64_t arguments[4])
{
	uint64_t address = arguments[0];
	uint64_t flags = arguments[2];
	int protection = PROT_READ | (flags & SHM_RDONLY ? 0 : PROT_WRITE) |
			 (flags & SHM_EXEC ? PROT_EXEC : 0);
	int placement = flags & SHM_REMAP ? MAP_FIXED : MAP_FIXED_NOREPLACE;
	long result =
		detain_call(task, SYS_mmap,
			    (uint64_t[6]){address, arguments[1], protection,
					  MAP_SHARED | (address ? placement : 0), arguments[3]});

	detain_call(task, SYS_close, (uint64_t[6]){arguments[3]});
	return result == -EEXIST ? -EINVAL : result;
}

long sys_shmat(struct task *task, const struct shmat_args *args)
{
	uint64_t address =
		args->address.addr - (args->flags & SHM_RND ? args->address.addr % PAGE_BYTES : 0);
	struct segment *segment;

	if (address % PAGE_BYTES != 0 || (!address && (args->flags & SHM_REMAP)))
		return -EINVAL;

	scoped_lock(&task->sandbox->ipc->lock);

	int err = find_segment(task, args->id, S_IRUSR | (args->flags & SHM_RDONLY ? 0 : S_IWUSR),
			       &segment);
	int number = err < 0 ? err : guest_add_fd(task, segment->file, true);

	if (number < 0)
		return number == -EMFILE ? -ENOMEM : number;
	segment->status.shm_atime = time(NULL);
	segment->status.shm_lpid = task->pid;
	return errand_request(
		task, map_segment,
		(uint64_t[4]){address, segment->status.shm_segsz, args->flags, number});
}

static long unmap_segment(struct task *task, const uint64_t arguments[4])
{
	return detain_call(task, SYS_munmap, (uint64_t[6]){arguments[0], arguments[1]});
}

/* mprotect(2) may have split it. Returns its size, or 0. */
static uint64_t find_attachment(struct task *task, uint64_t address, int *id)
{
	scoped_writer mappings = {0};
	uint64_t size = 0;

	list_mappings(task, &mappings);
	for_each_item(struct mapping, mapping, mappings) {
		if (mapping->start != address + size || mapping->offset != size ||
		    (size && mapping->id != *id))
			continue;
		size = mapping->end - address;
		*id = mapping->id;
	}
	return size;
}

long sys_shmdt(struct task *task, const struct shmdt_args *args)
{
	struct ipc_object *found;
	int id = -1;
	uint64_t size = find_attachment(task, args->address.addr, &id);

	if (size == 0)
		return -EINVAL;

	scoped_lock(&task->sandbox->ipc->lock);
	if (ipc_find(task, IPC_SEGMENT, id, 0, &found) == 0) {
		((struct segment *)found)->status.shm_dtime = time(NULL);
		((struct segment *)found)->status.shm_lpid = task->pid;
	}
	return errand_request(task, unmap_segment, (uint64_t[4]){args->address.addr, size});
}

static long write_status(struct task *task, const struct segment *segment, struct guest_ptr to)
{
	struct shmid_ds status = segment->status;
	scoped_writer mappings = {0};

	list_all_mappings(task->sandbox, &mappings);
	status.shm_perm = segment->object.permissions;
	status.shm_ctime = segment->object.changed;
	status.shm_nattch = count_attachments(&mappings, segment);
	return guest_write(task, to, &status, sizeof(status));
}

static long remove_segment(struct task *task, struct segment *segment)
{
	struct ipc_perm *permissions = &segment->object.permissions;

	table_of(task)->units += !(permissions->mode & SHM_DEST);
	permissions->mode |= SHM_DEST;
	permissions->__key = IPC_PRIVATE;
	destroy_removed(task);
	return 0;
}

static long write_limits(struct task *task, struct guest_ptr to)
{
	const struct shminfo limits = {.shmmax = INT64_MAX,
				       .shmmin = 1,
				       .shmmni = IPC_LIMIT,
				       .shmseg = IPC_LIMIT,
				       .shmall = INT64_MAX};

	return guest_write(task, to, &limits, sizeof(limits));
}

static long control(struct task *task, const struct shmctl_args *args)
{
	struct segment *segment;
	struct shmid_ds given;

	scoped_lock(&task->sandbox->ipc->lock);

	int err = find_segment(task, args->id, args->command == IPC_STAT ? S_IRUSR : 0, &segment);

	if (err < 0)
		return err;
	switch (args->command) {
	case IPC_STAT:
		return write_status(task, segment, args->status);
	case IPC_SET:
		err = guest_read(task, &given, args->status, sizeof(given));
		if (err == 0)
			ipc_set_permissions(&segment->object, &given.shm_perm);
		return err;
	case IPC_RMID:
		return remove_segment(task, segment);
	case SHM_LOCK:
	case SHM_UNLOCK:
		return 0;
	default:
		return -EINVAL;
	}
}

long sys_shmctl(struct task *task, const struct shmctl_args *args)
{
	int result;
	long err;

	if (args->command == IPC_INFO || args->command == SHM_INFO) {
		struct ipc_census census = ipc_take_census(task, IPC_SEGMENT);

		result = census.highest_index;
		err = args->command == IPC_INFO
			      ? write_limits(task, args->status)
			      : guest_write(task, args->status,
					    &(struct shm_info){.used_ids = census.count},
					    sizeof(struct shm_info));
	} else if (args->command == SHM_STAT || args->command == SHM_STAT_ANY) {
		result = ipc_id_at(task, IPC_SEGMENT, args->id);
		err = result < 0 ? result
				 : control(task,
					   &(struct shmctl_args){result, IPC_STAT, args->status});
	} else {
		return control(task, args);
	}
	return err < 0 ? err : result;
}
