/* System V message queues, which fakeroot uses. */
#include <stddef.h>
#include <sys/msg.h>

#include "emulator/ipc/calls.h"

enum {
	MESSAGE_BYTES = 8192,	/* Linux's default */
	QUEUE_BYTES = 16384,	/* Linux's default */
	TOTAL_BYTES = 64 << 20, /* of all queues together; past it: ENOMEM */
};

struct message {
	struct message *next;
	size_t size;
	long type; /* from here on, as the guest has it */
	char text[];
};

struct queue {
	struct ipc_object object;
	struct msqid_ds status;
	struct message *first;
};

static struct ipc_table queues;

long serve_msgget(const struct caller *caller, const struct msgget_args *args)
{
	struct ipc_object *found;
	int err = ipc_find_key(caller, &queues, args->key, args->flags, &found);

	if (err < 0 || found)
		return err < 0 ? err : found->id;

	struct queue *queue = calloc(1, sizeof(*queue));
	int id = queue ? ipc_add(caller, &queues, &queue->object, args->key, args->flags) : -ENOMEM;

	if (id < 0)
		free(queue);
	else
		queue->status.msg_qbytes = QUEUE_BYTES;
	return id;
}

static long enqueue(const struct caller *caller, struct queue *queue, struct message **message,
		    unsigned flags)
{
	struct msqid_ds *status = &queue->status;
	struct message **link = &queue->first;
	size_t size = (*message)->size;

	if (status->__msg_cbytes + size > status->msg_qbytes ||
	    status->msg_qnum >= status->msg_qbytes)
		return flags & IPC_NOWAIT ? -EAGAIN : ipc_wait(caller, &queue->object, -1, -1);
	if (queues.units + sizeof(**message) + size > TOTAL_BYTES)
		return -ENOMEM;
	while (*link)
		link = &(*link)->next;
	*link = move_pointer(message);
	queues.units += sizeof(**message) + size;
	status->__msg_cbytes += size;
	status->msg_qnum++;
	status->msg_lspid = caller->pid;
	status->msg_stime = time(NULL);
	ipc_announce(caller, &queue->object);
	return 0;
}

long serve_msgsnd(const struct caller *caller, const struct msgsnd_args *args)
{
	if (args->size > MESSAGE_BYTES)
		return -EINVAL;

	scoped_free struct message *message = calloc(1, sizeof(*message) + args->size);
	int err = message ? caller_read(caller, (char *)message + offsetof(struct message, type),
					args->message, sizeof(long) + args->size)
			  : -ENOMEM;
	struct queue *queue;

	if (err < 0 || message->type < 1)
		return err < 0 ? err : -EINVAL;
	message->size = args->size;

	err = ipc_find(caller, &queues, args->id, S_IWUSR, (struct ipc_object **)&queue);
	return err < 0 ? err : enqueue(caller, queue, &message, args->flags);
}

/* A negative type asks for the lowest one up to its size; see msgrcv(2). */
static struct message **choose(struct queue *queue, long type, unsigned flags)
{
	struct message **lowest = NULL;

	for (struct message **link = &queue->first; *link; link = &(*link)->next) {
		long found = (*link)->type;

		if (type == 0 || (type > 0 && (found == type) != !!(flags & MSG_EXCEPT)))
			return link;
		if (type < 0 && -found >= type && (!lowest || found < (*lowest)->type))
			lowest = link;
	}
	return lowest;
}

static struct message *take_out(struct queue *queue, struct message **link)
{
	struct message *message = *link;

	*link = message->next;
	queues.units -= sizeof(*message) + message->size;
	queue->status.__msg_cbytes -= message->size;
	queue->status.msg_qnum--;
	return message;
}

long serve_msgrcv(const struct caller *caller, const struct msgrcv_args *args)
{
	struct queue *queue;

	if ((long)args->size < 0 || (args->flags & MSG_COPY))
		return args->flags & MSG_COPY ? -ENOSYS : -EINVAL;

	int err = ipc_find(caller, &queues, args->id, S_IRUSR, (struct ipc_object **)&queue);
	struct message **link = err < 0 ? NULL : choose(queue, (long)args->type, args->flags);

	if (err < 0)
		return err;
	if (!link)
		return args->flags & IPC_NOWAIT ? -ENOMSG
						: ipc_wait(caller, &queue->object, -1, -1);
	if ((*link)->size > args->size && !(args->flags & MSG_NOERROR))
		return -E2BIG;

	scoped_free struct message *message = take_out(queue, link);
	size_t size = message->size < args->size ? message->size : args->size;

	queue->status.msg_lrpid = caller->pid;
	queue->status.msg_rtime = time(NULL);
	ipc_announce(caller, &queue->object);
	err = caller_write(caller, args->message, (char *)message + offsetof(struct message, type),
			   sizeof(long) + size);
	return err < 0 ? err : (long)size;
}

static long set_status(const struct caller *caller, struct queue *queue, struct guest_ptr from)
{
	struct msqid_ds given;
	int err = caller_read(caller, &given, from, sizeof(given));

	if (err < 0 || given.msg_qbytes > QUEUE_BYTES)
		return err < 0 ? err : -EPERM;
	ipc_set_permissions(&queue->object, &given.msg_perm);
	queue->status.msg_qbytes = given.msg_qbytes;
	ipc_announce(caller, &queue->object);
	return 0;
}

static long write_summary(const struct caller *caller, struct guest_ptr to)
{
	const struct ipc_census census = ipc_take_census(&queues);
	const struct msginfo info = {.msgmax = MESSAGE_BYTES,
				     .msgmnb = QUEUE_BYTES,
				     .msgmni = IPC_LIMIT,
				     .msgpool = census.count,
				     .msgtql = (int)census.units};
	int err = caller_write(caller, to, &info, sizeof(info));

	return err < 0 ? err : census.highest_index;
}

void print_queues(struct wire_writer *out)
{
	wire_print(out, "       key      msqid perms      cbytes       qnum lspid lrpid   uid   gid"
			"  cuid  cgid      stime      rtime      ctime\n");
	for_each_object(const struct queue, queue, &queues) {
		const struct msqid_ds *status = &queue->status;

		ipc_print_key(&queue->object, out);
		wire_print(out, " %10lu %10lu %5d %5d", status->__msg_cbytes, status->msg_qnum,
			   status->msg_lspid, status->msg_lrpid);
		ipc_print_owners(&queue->object, out);
		wire_print(out, " %10ld %10ld %10ld\n", status->msg_stime, status->msg_rtime,
			   queue->object.changed);
	}
}

static long control(const struct caller *caller, const struct msgctl_args *args)
{
	struct queue *queue;
	int err = ipc_find(caller, &queues, args->id,
			   args->command == IPC_STAT ? S_IRUSR : IPC_OWNERSHIP,
			   (struct ipc_object **)&queue);

	if (err < 0)
		return err;
	switch (args->command) {
	case IPC_STAT:
		queue->status.msg_perm = queue->object.permissions;
		queue->status.msg_ctime = queue->object.changed;
		return caller_write(caller, args->status, &queue->status, sizeof(queue->status));
	case IPC_SET:
		return set_status(caller, queue, args->status);
	case IPC_RMID:
		while (queue->first)
			free(take_out(queue, &queue->first));
		ipc_remove(caller, &queues, &queue->object);
		return 0;
	default:
		return -EINVAL;
	}
}

long serve_msgctl(const struct caller *caller, const struct msgctl_args *args)
{
	if (args->command == IPC_INFO || args->command == MSG_INFO)
		return write_summary(caller, args->status);
	if (args->command != MSG_STAT && args->command != MSG_STAT_ANY)
		return control(caller, args);

	int id = ipc_id_at(&queues, args->id);
	long err = id < 0 ? id : control(caller, &(struct msgctl_args){id, IPC_STAT, args->status});

	return err < 0 ? err : id;
}
