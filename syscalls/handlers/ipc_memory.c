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

#include "supervisor/guest/maps.h"
#include "supervisor/limits/memfds.h"
#include "supervisor/ptrace/request.h"
#include "syscalls/handlers/ipc.h"

#define SEGMENT_NAME "/memfd:SYSV"

struct segment {
	struct ipc_object object;
	struct host_fd file;
	struct shmid_ds status;
};

static struct ipc_table segments;

/* Returns the id of the segment that is mapped there, or -1. */
static int segment_id_of(const struct mapping *mapping)
{
	if (strncmp(mapping->path, SEGMENT_NAME, strlen(SEGMENT_NAME)) != 0)
		return -1;
	return (int)strtol(mapping->path + strlen(SEGMENT_NAME), NULL, 10);
}

/* Sets every segment's count of attachments. */
static void count_attachments(void)
{
	for (size_t i = 0; i < IPC_LIMIT; i++) {
		if (segments.objects[i])
			((struct segment *)segments.objects[i])->status.shm_nattch = 0;
	}
	for_each_task(each, TASKS_PROCESSES) {
		for_each_mapping(mapping, each.task) {
			const int id = mapping.offset == 0 ? segment_id_of(&mapping) : -1;
			struct ipc_object *found = id < 0 ? NULL : segments.objects[id % IPC_LIMIT];

			if (found && found->id == id)
				((struct segment *)found)->status.shm_nattch++;
		}
	}
}

/* A removed segment lasts for as long as it is attached. */
static void destroy_removed(void)
{
	if (segments.units == 0)
		return;
	count_attachments();
	for (size_t i = 0; i < IPC_LIMIT; i++) {
		struct segment *segment = (struct segment *)segments.objects[i];

		if (!segment || !(segment->object.permissions.mode & SHM_DEST) ||
		    segment->status.shm_nattch > 0)
			continue;
		host_fd_close(&segment->file);
		ipc_remove(&segments, &segment->object);
		segments.units--;
	}
}

static int find_segment(struct task *task, int id, mode_t access, struct segment **out)
{
	int err = ipc_find(task, &segments, id, access, (struct ipc_object **)out);

	if (err < 0 || !((*out)->object.permissions.mode & SHM_DEST))
		return err;
	destroy_removed();
	return ipc_find(task, &segments, id, access, (struct ipc_object **)out);
}

static int fill_segment(struct segment *segment)
{
	char name[32];

	snprintf(name, sizeof(name), "SYSV%d", segment->object.id);

	int err =
		host_fd_adopt(memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING), &segment->file);

	if (err == 0 &&
	    (ftruncate(segment->file.raw, (off_t)segment->status.shm_segsz) < 0 ||
	     fcntl(segment->file.raw, F_ADD_SEALS, F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL) < 0))
		err = -EINVAL;
	return err < 0 ? err : memfds_note(segment->file);
}

static int create_segment(struct task *task, const struct shmget_args *args)
{
	if (args->size == 0 || (args->flags & SHM_HUGETLB))
		return args->size == 0 ? -EINVAL : -ENOMEM;
	destroy_removed();

	struct segment *segment = calloc(1, sizeof(*segment));
	int id = segment ? ipc_add(&segments, &segment->object, args->key, args->flags) : -ENOMEM;

	if (id < 0) {
		free(segment);
		return id;
	}
	segment->file = HOST_FD_NONE;
	segment->status = (struct shmid_ds){.shm_segsz = args->size, .shm_cpid = task->pid};

	int err = fill_segment(segment);

	if (err == 0)
		return id;
	host_fd_close(&segment->file);
	ipc_remove(&segments, &segment->object);
	return err;
}

long sys_shmget(struct task *task, const struct shmget_args *args)
{
	scoped_lock(&ipc_lock);
	struct ipc_object *found;
	int err = ipc_find_key(&segments, args->key, args->flags, &found);

	if (err < 0 || !found)
		return err < 0 ? err : create_segment(task, args);
	return args->size > ((struct segment *)found)->status.shm_segsz ? -EINVAL : found->id;
}

static long close_segment(struct request *request)
{
	request->arguments[0] = (uint64_t)(request->result == -EEXIST ? -EINVAL : request->result);
	return request_inject(request->caller, SYS_close, (uint64_t[6]){request->arguments[3]},
			      request_return_first_argument);
}

/* The arguments are the address, the size, shmat's flags, and the guest's descriptor. */
static long map_segment(struct request *request)
{
	const uint64_t *arguments = request->arguments;
	uint64_t address = arguments[0];
	uint64_t flags = arguments[2];
	int protection = PROT_READ | (flags & SHM_RDONLY ? 0 : PROT_WRITE) |
			 (flags & SHM_EXEC ? PROT_EXEC : 0);
	int placement = flags & SHM_REMAP ? MAP_FIXED : MAP_FIXED_NOREPLACE;

	return request_inject(request->caller, SYS_mmap,
			      (uint64_t[6]){address, arguments[1], protection,
					    MAP_SHARED | (address ? placement : 0), arguments[3]},
			      close_segment);
}

long sys_shmat(struct task *task, const struct shmat_args *args)
{
	uint64_t address =
		args->address.addr - (args->flags & SHM_RND ? args->address.addr % PAGE_BYTES : 0);
	struct segment *segment;

	if (address % PAGE_BYTES != 0 || (!address && (args->flags & SHM_REMAP)))
		return -EINVAL;

	scoped_lock(&ipc_lock);

	int err = find_segment(task, args->id, S_IRUSR | (args->flags & SHM_RDONLY ? 0 : S_IWUSR),
			       &segment);
	int number = err < 0 ? err : guest_add_fd(task, segment->file, true);

	if (number < 0)
		return number == -EMFILE ? -ENOMEM : number;
	segment->status.shm_atime = time(NULL);
	segment->status.shm_lpid = task->pid;
	return request_submit(
		task, map_segment,
		(uint64_t[4]){address, segment->status.shm_segsz, args->flags, number});
}

static long return_result(struct request *request)
{
	return request->result;
}

static long unmap_segment(struct request *request)
{
	return request_inject(request->caller, SYS_munmap,
			      (uint64_t[6]){request->arguments[0], request->arguments[1]},
			      return_result);
}

/* mprotect(2) may have split it. Returns its size, or 0. */
static uint64_t find_attachment(struct task *task, uint64_t address, int *id)
{
	uint64_t size = 0;

	for_each_mapping(mapping, task) {
		const int found = segment_id_of(&mapping);

		if (found < 0 || mapping.start != address + size || mapping.offset != size ||
		    (size && found != *id))
			continue;
		size = mapping.end - address;
		*id = found;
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

	scoped_lock(&ipc_lock);
	if (ipc_find(task, &segments, id, 0, &found) == 0) {
		((struct segment *)found)->status.shm_dtime = time(NULL);
		((struct segment *)found)->status.shm_lpid = task->pid;
	}
	return request_submit(task, unmap_segment, (uint64_t[4]){args->address.addr, size});
}

static long write_status(struct task *task, struct segment *segment, struct guest_ptr to)
{
	count_attachments();
	segment->status.shm_perm = segment->object.permissions;
	segment->status.shm_ctime = segment->object.changed;
	return guest_write(task, to, &segment->status, sizeof(segment->status));
}

static long remove_segment(struct segment *segment)
{
	struct ipc_perm *permissions = &segment->object.permissions;

	segments.units += !(permissions->mode & SHM_DEST);
	permissions->mode |= SHM_DEST;
	permissions->__key = IPC_PRIVATE;
	destroy_removed();
	return 0;
}

static long write_summary(struct task *task, const struct shmctl_args *args)
{
	const struct ipc_census census = ipc_take_census(&segments);
	const struct shm_info info = {.used_ids = census.count};
	const struct shminfo limits = {.shmmax = INT64_MAX,
				       .shmmin = 1,
				       .shmmni = IPC_LIMIT,
				       .shmseg = IPC_LIMIT,
				       .shmall = INT64_MAX};
	const int err = args->command == IPC_INFO
				? guest_write(task, args->status, &limits, sizeof(limits))
				: guest_write(task, args->status, &info, sizeof(info));

	return err < 0 ? err : census.highest_index;
}

static long control(struct task *task, const struct shmctl_args *args)
{
	struct segment *segment;
	struct shmid_ds given;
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
		return remove_segment(segment);
	case SHM_LOCK:
	case SHM_UNLOCK:
		return 0;
	default:
		return -EINVAL;
	}
}

long sys_shmctl(struct task *task, const struct shmctl_args *args)
{
	scoped_lock(&ipc_lock);
	if (args->command == IPC_INFO || args->command == SHM_INFO)
		return write_summary(task, args);
	if (args->command != SHM_STAT && args->command != SHM_STAT_ANY)
		return control(task, args);

	int id = ipc_id_at(&segments, args->id);
	long err = id < 0 ? id : control(task, &(struct shmctl_args){id, IPC_STAT, args->status});

	return err < 0 ? err : id;
}
