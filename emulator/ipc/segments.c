/* System V shared memory. The supervisor holds the memory itself, and knows who has it mapped. */
#include <string.h>
#include <sys/shm.h>

#include "base/mappings.h"
#include "base/text.h"
#include "emulator/ipc/calls.h"

struct segment {
	struct ipc_object object;
	struct shmid_ds status;
};

static struct ipc_table segments;

/* Returns the id of the segment that is mapped from this path, or -1. */
static int id_of_path(const char *path)
{
	return text_starts(path, SEGMENT_NAME) ? (int)strtol(path + strlen(SEGMENT_NAME), NULL, 10)
					       : -1;
}

/* Sets every segment's count of attachments. */
static void count_attachments(const struct caller *caller)
{
	scoped_writer ids = {0};

	caller_need(caller, (struct emulator_frame){.kind = NEED_ATTACHMENTS}, "", 0, &ids);
	for_each_object(struct segment, segment, &segments)
		segment->status.shm_nattch = 0;
	for (struct wire_reader in = {ids.data, ids.size, false}; in.left > 0 && !in.failed;) {
		const uint32_t id = (uint32_t)id_of_path(wire_get_string(&in));
		struct segment *found = (struct segment *)segments.objects[id % IPC_LIMIT];

		if (found && found->object.id == (int)id)
			found->status.shm_nattch++;
	}
}

static int set_memory(const struct caller *caller, int id, uint64_t size)
{
	return (int)caller_need(caller,
				(struct emulator_frame){NEED_SEGMENT, .value = (int64_t)size,
							.place = (uint64_t)id},
				"", 0, NULL);
}

/* A removed segment lasts for as long as it is attached. */
static void destroy_removed(const struct caller *caller)
{
	if (segments.units == 0)
		return;
	count_attachments(caller);
	for (size_t i = 0; i < IPC_LIMIT; i++) {
		struct segment *segment = (struct segment *)segments.objects[i];

		if (!segment || !(segment->object.permissions.mode & SHM_DEST) ||
		    segment->status.shm_nattch > 0)
			continue;
		set_memory(caller, segment->object.id, 0);
		ipc_remove(caller, &segments, &segment->object);
		segments.units--;
	}
}

static int find_segment(const struct caller *caller, int id, mode_t access, struct segment **out)
{
	int err = ipc_find(caller, &segments, id, access, (struct ipc_object **)out);

	if (err < 0 || !((*out)->object.permissions.mode & SHM_DEST))
		return err;
	destroy_removed(caller);
	return ipc_find(caller, &segments, id, access, (struct ipc_object **)out);
}

static int create_segment(const struct caller *caller, const struct shmget_args *args)
{
	if (args->size == 0 || (args->flags & SHM_HUGETLB))
		return args->size == 0 ? -EINVAL : -ENOMEM;
	destroy_removed(caller);

	struct segment *segment = calloc(1, sizeof(*segment));
	int id = segment ? ipc_add(caller, &segments, &segment->object, args->key, args->flags)
			 : -ENOMEM;

	if (id < 0) {
		free(segment);
		return id;
	}
	segment->status = (struct shmid_ds){.shm_segsz = args->size, .shm_cpid = caller->pid};

	int err = set_memory(caller, id, args->size);

	if (err == 0)
		return id;
	ipc_remove(caller, &segments, &segment->object);
	return err;
}

long serve_shmget(const struct caller *caller, const struct shmget_args *args)
{
	struct ipc_object *found;
	int err = ipc_find_key(caller, &segments, args->key, args->flags, &found);

	if (err < 0 || !found)
		return err < 0 ? err : create_segment(caller, args);
	return args->size > ((struct segment *)found)->status.shm_segsz ? -EINVAL : found->id;
}

long serve_shmat(const struct caller *caller, const struct shmat_args *args)
{
	struct segment *segment;
	const int err = find_segment(caller, args->id,
				     S_IRUSR | (args->flags & SHM_RDONLY ? 0 : S_IWUSR), &segment);

	if (err < 0)
		return err;
	segment->status.shm_atime = time(NULL);
	segment->status.shm_lpid = caller->pid;
	return 0;
}

/* mprotect(2) may have split it. Returns its size, or 0. */
static uint64_t find_attachment(const struct caller *caller, uint64_t address, int *id)
{
	uint64_t size = 0;

	for_each_mapping_in(mapping, caller_text(caller, NEED_MAPS))
	{
		const int found = id_of_path(mapping.path);

		if (found < 0 || mapping.start != address + size || mapping.offset != size ||
		    (size && found != *id))
			continue;
		size = mapping.end - address;
		*id = found;
	}
	return size;
}

long serve_shmdt(const struct caller *caller, const struct shmdt_args *args)
{
	int id = -1;
	const uint64_t size = find_attachment(caller, args->address.addr, &id);
	struct segment *segment;

	if (size == 0)
		return -EINVAL;
	if (ipc_find(caller, &segments, id, 0, (struct ipc_object **)&segment) == 0) {
		segment->status.shm_dtime = time(NULL);
		segment->status.shm_lpid = caller->pid;
	}
	return (long)size;
}

void print_segments(const struct caller *caller, struct wire_writer *out)
{
	destroy_removed(caller);
	count_attachments(caller);
	wire_print(out, "       key      shmid perms                  size  cpid  lpid nattch"
			"   uid   gid  cuid  cgid      atime      dtime      ctime"
			"                   rss                  swap\n");
	for_each_object(const struct segment, segment, &segments) {
		const struct shmid_ds *status = &segment->status;

		ipc_print_key(&segment->object, out);
		wire_print(out, "%21zu %5d %5d  %5lu", status->shm_segsz, status->shm_cpid,
			   status->shm_lpid, status->shm_nattch);
		ipc_print_owners(&segment->object, out);
		wire_print(out, " %10ld %10ld %10ld %21d %21d\n", status->shm_atime,
			   status->shm_dtime, segment->object.changed, 0, 0);
	}
}

static long write_status(const struct caller *caller, struct segment *segment, struct guest_ptr to)
{
	count_attachments(caller);
	segment->status.shm_perm = segment->object.permissions;
	segment->status.shm_ctime = segment->object.changed;
	return caller_write(caller, to, &segment->status, sizeof(segment->status));
}

static long remove_segment(const struct caller *caller, struct segment *segment)
{
	struct ipc_perm *permissions = &segment->object.permissions;

	segments.units += !(permissions->mode & SHM_DEST);
	permissions->mode |= SHM_DEST;
	permissions->__key = IPC_PRIVATE;
	destroy_removed(caller);
	return 0;
}

static long write_summary(const struct caller *caller, const struct shmctl_args *args)
{
	const struct ipc_census census = ipc_take_census(&segments);
	const struct shm_info info = {.used_ids = census.count};
	const struct shminfo limits = {.shmmax = INT64_MAX,
				       .shmmin = 1,
				       .shmmni = IPC_LIMIT,
				       .shmseg = IPC_LIMIT,
				       .shmall = INT64_MAX};
	const int err = args->command == IPC_INFO
				? caller_write(caller, args->status, &limits, sizeof(limits))
				: caller_write(caller, args->status, &info, sizeof(info));

	return err < 0 ? err : census.highest_index;
}

static long control(const struct caller *caller, const struct shmctl_args *args)
{
	struct segment *segment;
	struct shmid_ds given;
	int err = find_segment(caller, args->id,
			       args->command == IPC_STAT ? S_IRUSR : IPC_OWNERSHIP, &segment);

	if (err < 0)
		return err;
	switch (args->command) {
	case IPC_STAT:
		return write_status(caller, segment, args->status);
	case IPC_SET:
		err = caller_read(caller, &given, args->status, sizeof(given));
		if (err == 0)
			ipc_set_permissions(&segment->object, &given.shm_perm);
		return err;
	case IPC_RMID:
		return remove_segment(caller, segment);
	case SHM_LOCK:
		segment->object.permissions.mode |= SHM_LOCKED;
		return 0;
	case SHM_UNLOCK:
		segment->object.permissions.mode &= ~SHM_LOCKED;
		return 0;
	default:
		return -EINVAL;
	}
}

long serve_shmctl(const struct caller *caller, const struct shmctl_args *args)
{
	if (args->command == IPC_INFO || args->command == SHM_INFO)
		return write_summary(caller, args);
	if (args->command != SHM_STAT && args->command != SHM_STAT_ANY)
		return control(caller, args);

	int id = ipc_id_at(&segments, args->id);
	long err = id < 0 ? id : control(caller, &(struct shmctl_args){id, IPC_STAT, args->status});

	return err < 0 ? err : id;
}
