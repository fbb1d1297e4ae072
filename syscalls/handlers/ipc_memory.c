/*
 * System V shared memory. A segment is a memfd, and a task attaches it with an mmap that the tracer
 * makes for it. Forks and exits change the count of attachments unseen, so that is read from the
 * guests' maps.
 */
#include <stdio.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/text.h"
#include "supervisor/guest/maps.h"
#include "supervisor/limits/memfds.h"
#include "supervisor/ptrace/request.h"
#include "syscalls/handlers/forwarded.h"
#include "syscalls/handlers/memory.h"

struct segment {
	struct host_fd file;
	uint64_t size; /* 0 for a free slot */
};

static struct lock lock = LOCK_INIT(LOCK_SEGMENTS);
static struct segment segments[IPC_LIMIT];

void ipc_list_attachments(struct wire_writer *out)
{
	for_each_task(each, TASKS_PROCESSES) {
		for_each_mapping(mapping, each.task) {
			if (mapping.offset == 0 && text_starts(mapping.path, SEGMENT_NAME))
				wire_put_string(out, mapping.path);
		}
	}
}

int ipc_set_segment(uint64_t id, uint64_t size)
{
	struct segment *segment = &segments[id % IPC_LIMIT];
	scoped_fd file = HOST_FD_NONE;
	char name[32];

	scoped_lock(&lock);
	if (segment->size > 0)
		host_fd_close(&segment->file);
	segment->size = 0;
	if (size == 0)
		return 0;
	snprintf(name, sizeof(name), "SYSV%d", (int)id);

	int err = host_fd_adopt(memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING), &file);

	if (err == 0 &&
	    (ftruncate(file.raw, (off_t)size) < 0 ||
	     fcntl(file.raw, F_ADD_SEALS, F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL) < 0))
		err = -EINVAL;
	if (err == 0)
		err = memfds_note(file);
	if (err == 0)
		*segment = (struct segment){host_fd_move(&file), size};
	return err;
}

static struct mmap_args mapping_of(uint64_t address, uint64_t size, unsigned flags)
{
	const int protection = PROT_READ | (flags & SHM_RDONLY ? 0 : PROT_WRITE) |
			       (flags & SHM_EXEC ? PROT_EXEC : 0);
	const int placement = flags & SHM_REMAP ? MAP_FIXED : MAP_FIXED_NOREPLACE;

	return (struct mmap_args){
		{address}, size, protection, .flags = MAP_SHARED | (address ? placement : 0)};
}

long sys_shmat(struct task *task, const struct shmat_args *args)
{
	uint64_t address =
		args->address.addr - (args->flags & SHM_RND ? args->address.addr % PAGE_BYTES : 0);

	if (address % PAGE_BYTES != 0 || (!address && (args->flags & SHM_REMAP)))
		return -EINVAL;

	const long err = forward_call(task, SYS_shmat, args, sizeof(*args));
	const struct segment *segment = &segments[(unsigned)args->id % IPC_LIMIT];

	scoped_lock(&lock);
	if (err < 0 || segment->size == 0)
		return err < 0 ? err : -EIDRM;
	return map_for_guest(task, segment->file, mapping_of(address, segment->size, args->flags),
			     -EINVAL);
}

/* The arguments are the result, the address and the size. */
static long unmap_segment(struct request *request)
{
	return request_inject(request->caller, SYS_munmap,
			      (uint64_t[6]){request->arguments[1], request->arguments[2]},
			      request_return_first_argument);
}

long sys_shmdt(struct task *task, const struct shmdt_args *args)
{
	const long size = forward_call(task, SYS_shmdt, args, sizeof(*args));

	return size < 0 ? size
			: request_submit(task, unmap_segment,
					 (uint64_t[6]){0, args->address.addr, size});
}
