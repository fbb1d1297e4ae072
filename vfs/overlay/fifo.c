#include "vfs/overlay/fifo.h"

#include <unistd.h>

#include "vfs/tree/descriptor.h"

enum {
	READERS,
	WRITERS
};

struct fifo {
	uint64_t twin;	      /* the number of its pipe in the scratch layer, or 0 */
	atomic_uint opens[2]; /* by READERS and by WRITERS */
};

static struct scratch_name twin_of(const struct node *node)
{
	return (struct scratch_name){SCRATCH_FIFO, node->fifo->twin};
}

static int ensure_twin(struct node *node)
{
	if (!node->fifo)
		node->fifo = vfs_allocate(sizeof(*node->fifo));
	if (!node->fifo || node->fifo->twin)
		return node->fifo ? 0 : -ENOMEM;

	struct scratch_name name = {SCRATCH_FIFO, ++vfs.last_id};
	struct statx status;
	int err = scratch_create_unopened(vfs.scratch, name);

	if (err == 0)
		err = scratch_stat(vfs.scratch, name, &status);
	if (err == 0)
		err = identity_add(file_id_of(&status), node);
	if (err == 0)
		node->fifo->twin = name.number;
	return err;
}

void fifo_remove_twin(struct node *node)
{
	if (node->fifo && node->fifo->twin)
		scratch_remove(vfs.scratch, twin_of(node));
}

/* tee(2) takes nothing out, and tells an empty pipe with writers (EAGAIN) from one without (0). */
static int has_writer(struct scratch_file reader)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return last_error();

	scoped_fd unread = {ends[0]};
	scoped_fd copy = {ends[1]};

	return host_fd_valid(unread) && tee(reader.fd.raw, copy.raw, 1, SPLICE_F_NONBLOCK) != 0;
}

/* Returns 1 if the other end is open too, or need not be, and 0 if the opener must wait for it. */
static int open_end(struct node *node, int flags, struct scratch_file *out)
{
	int access = flags & O_ACCMODE;
	int err = scratch_open(vfs.scratch, twin_of(node), access | O_NONBLOCK, out);

	if (err == 0)
		return access != O_RDONLY || (flags & O_NONBLOCK) ? 1 : has_writer(*out);
	if (err != -ENXIO || (flags & O_NONBLOCK))
		return err;

	/* A writer that waits counts as one, and only beside a reader can it get its end. */
	scoped_scratch_file reader = {HOST_FD_NONE};

	err = scratch_open(vfs.scratch, twin_of(node), O_RDONLY | O_NONBLOCK, &reader);
	return err < 0 ? err : scratch_open(vfs.scratch, twin_of(node), O_WRONLY | O_NONBLOCK, out);
}

void vfs_wait_cancel(struct vfs_wait *wait)
{
	if (wait->lock_given_up)
		*wait->lock_given_up = true;
	host_fd_close(&wait->fifo_end);
	node_unpin(wait->fifo);
	*wait = VFS_WAIT_NONE;
}

/* Under the lock, no opener can count on this end just as it goes. */
bool vfs_wait_interrupt(struct vfs_wait *wait)
{
	if (wait->fifo) {
		scoped_lock(&wait->fifo->lock);
		if (vfs_wait_over(wait))
			return false;
		host_fd_close(&wait->fifo_end);
	}
	vfs_wait_cancel(wait);
	return true;
}

static int finish(struct host_fd *end, int flags, struct host_fd *out)
{
	if (fcntl(end->raw, F_SETFL, flags & (O_NONBLOCK | O_APPEND)) < 0)
		return last_error();
	*out = host_fd_move(end);
	return 0;
}

int fifo_resume_open(struct vfs_wait *wait, int flags, struct host_fd *out)
{
	if (!vfs_wait_over(wait))
		return VFS_WAIT;

	int err = finish(&wait->fifo_end, flags, out);

	vfs_wait_cancel(wait);
	return err;
}

static int open_or_wait(const struct vfs_caller *caller, struct node *node, int flags,
			struct host_fd *out)
{
	int access = flags & O_ACCMODE;
	scoped_scratch_file end = {HOST_FD_NONE};

	scoped_lock(&node->lock);

	int ready = ensure_twin(node);

	if (ready == 0)
		ready = open_end(node, flags, &end);
	if (ready < 0)
		return ready;
	if (access != O_WRONLY)
		node->fifo->opens[READERS]++;
	if (access != O_RDONLY)
		node->fifo->opens[WRITERS]++;
	if (ready)
		return finish(&end.fd, flags, out);

	const atomic_uint *partners = &node->fifo->opens[access == O_RDONLY ? WRITERS : READERS];

	*caller->wait = (struct vfs_wait){
		.word = partners,
		.seen = *partners,
		.fifo = node_pin(node),
		.fifo_end = host_fd_move(&end.fd),
	};
	return VFS_WAIT;
}

int fifo_open(const struct vfs_caller *caller, struct node *node, int flags, struct host_fd *out)
{
	if ((flags & O_ACCMODE) == O_ACCMODE)
		return -EINVAL;
	vfs_wait_cancel(caller->wait);

	int result = open_or_wait(caller, node, flags, out);

	vfs.guests.wake();
	return result;
}
