#include "supervisor/guest/memory.h"

#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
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

	scoped_held_task held = task_try_hold(task);

	if (!held)
		return -ESRCH;
	return call(task->tid, &local, 1, &remote, 1, 0) == (ssize_t)size ? 0 : -EFAULT;
}

int guest_read(struct task *task, void *to, struct guest_ptr from, size_t size)
{
	return transfer(task, process_vm_readv, to, from, size);
}

int guest_append(struct task *task, struct wire_writer *to, struct guest_ptr from, size_t size)
{
	void *room = wire_reserve(to, size);
	const int err = room ? guest_read(task, room, from, size) : -ENOMEM;

	to->size -= room && err < 0 ? size : 0;
	return err;
}

/* A stack grows when a call writes below it, or /proc/PID/mem reads there, but not for us. */
static bool grow_stack(struct task *task, struct guest_ptr to)
{
	scoped_fd memory = HOST_FD_NONE;
	char byte;

	return task_open_proc(task, "mem", O_RDONLY, &memory) == 0 &&
	       pread(memory.raw, &byte, 1, (off_t)address_without_tag(to.addr)) == 1;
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
		size_t piece = SMALLEST_PAGE_BYTES - next.addr % SMALLEST_PAGE_BYTES;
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
