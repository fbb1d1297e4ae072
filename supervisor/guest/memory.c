#include "supervisor/guest/memory.h"

#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/scoped.h"
#include "supervisor/notify/call.h"

enum {
	PAGE_BYTES = 4096,
	SHORT_STRING_BYTES = 256,
};

typedef ssize_t transfer_call(pid_t, const struct iovec *, unsigned long, const struct iovec *,
			      unsigned long, unsigned long);

static int transfer(struct task *task, transfer_call *call, void *ours, struct guest_ptr theirs,
		    size_t size)
{
	const struct iovec local = {ours, size};
	const struct iovec remote = {(void *)theirs.addr, size};

	if (size == 0)
		return 0;

	scoped_lock(&task->hold);
	if (task->gone || task->id_in_doubt)
		return -ESRCH;
	return call(task->tid, &local, 1, &remote, 1, 0) == (ssize_t)size ? 0 : -EFAULT;
}

int guest_read(struct task *task, void *to, struct guest_ptr from, size_t size)
{
	return transfer(task, process_vm_readv, to, from, size);
}

/* A stack grows when a call writes below it, or /proc/PID/mem reads there, but not for us. */
static bool grow_stack(struct task *task, struct guest_ptr to)
{
	scoped_fd memory = HOST_FD_NONE;
	char byte;

	return task_open_proc(task, "mem", O_RDONLY, &memory) == 0 &&
	       pread(memory.raw, &byte, 1, (off_t)to.addr) == 1;
}

int guest_write(struct task *task, struct guest_ptr to, const void *from, size_t size)
{
	int err = transfer(task, process_vm_writev, (void *)from, to, size);

	if (err == -EFAULT && grow_stack(task, to))
		err = transfer(task, process_vm_writev, (void *)from, to, size);
	return err;
}

int guest_read_optional(struct task *task, void *to, struct guest_ptr from, size_t size)
{
	memset(to, 0, size);
	return from.addr ? guest_read(task, to, from, size) : 0;
}

int guest_write_optional(struct task *task, struct guest_ptr to, const void *from, size_t size)
{
	return to.addr ? guest_write(task, to, from, size) : 0;
}

/* No piece crosses into a page that the string may not reach. */
int guest_copy_string(struct task *task, struct guest_ptr from, char *to, size_t size)
{
	for (size_t done = 0; done < size;) {
		struct guest_ptr next = {from.addr + done};
		size_t piece = PAGE_BYTES - next.addr % PAGE_BYTES;
		size_t most =
			done == 0 && size > SHORT_STRING_BYTES ? SHORT_STRING_BYTES : size - done;

		if (piece > most)
			piece = most;

		int err = guest_read(task, to + done, next, piece);

		if (err < 0)
			return err;

		size_t length = strnlen(to + done, piece);

		if (length < piece)
			return (int)(done + length);
		done += piece;
	}
	return -ENAMETOOLONG;
}

int guest_copy_path(struct task *task, struct guest_ptr from, struct guest_path *out)
{
	int length = guest_copy_string(task, from, out->text, sizeof(out->text));

	return length < 0 ? length : 0;
}

int guest_check_room(struct task *task, int count)
{
	rlim_t limit = task_limit(task, RLIMIT_NOFILE);
	struct statx unused;

	/* Numbers are given out from below, so the first one tried is nearly always free. */
	for (int number = limit < INT_MAX ? (int)limit : INT_MAX; number > 0 && count > 0;)
		count -= task_stat_descriptor(task, --number, &unused) < 0;
	return count > 0 ? -EMFILE : 0;
}

long guest_return_fd(struct task *task, struct host_fd *fd, bool close_on_exec)
{
	task->reply_fd = host_fd_move(fd);
	task->reply_closes_on_exec = close_on_exec;
	return 0;
}

int guest_add_fd(struct task *task, struct host_fd fd, bool close_on_exec)
{
	return notify_add_fd(task->sandbox, task->notification, fd, -1, close_on_exec);
}

int guest_replace_fd(struct task *task, struct guest_fd old, struct host_fd fd, bool close_on_exec)
{
	int number = notify_add_fd(task->sandbox, task->notification, fd, old.nr, close_on_exec);

	return number < 0 ? number : 0;
}

int guest_add_pair(struct task *task, struct host_fd first, struct host_fd second,
		   bool close_on_exec, struct guest_ptr numbers)
{
	int added[2];

	/* A descriptor cannot be taken back, so the room and the memory are tried first. */
	int err = guest_check_room(task, 2);

	if (err == 0)
		err = guest_read(task, added, numbers, sizeof(added));
	if (err == 0)
		err = guest_write(task, numbers, added, sizeof(added));
	if (err < 0)
		return err;
	added[0] = guest_add_fd(task, first, close_on_exec);
	if (added[0] < 0)
		return added[0];
	added[1] = guest_add_fd(task, second, close_on_exec);
	if (added[1] < 0)
		return added[1];
	return guest_write(task, numbers, added, sizeof(added));
}
