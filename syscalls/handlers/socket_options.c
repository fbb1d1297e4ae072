/* The socket options that do not pass. The table says which of them may continue. */
#include "supervisor/ptrace/emulate.h"
#include "syscalls/handlers/socket.h"

long sys_getsockopt(struct task *task, const struct getsockopt_args *args)
{
	struct net_option option = {.level = args->level, .name = args->option};
	int room;
	int err = guest_read(task, &room, args->length, sizeof(room));

	if (err == 0)
		err = room < 0 ? -EINVAL
			       : net_get_option(net_caller_of(task), args->fd.nr, &option);
	if (err == CALL_CONTINUE && args->option == SO_PEERCRED &&
	    (task->traps_ids || supervisor.plan->root))
		return emulate(task, err);
	if (err < 0)
		return err;

	int size = (size_t)room < option.size ? room : (int)option.size;

	err = guest_write(task, args->value, option.value, (size_t)size);
	return err < 0 || size == room ? err : guest_write(task, args->length, &size, sizeof(size));
}

long sys_setsockopt(struct task *task, const struct setsockopt_args *args)
{
	struct net_option option = {.level = args->level, .name = args->option};

	if (args->length < 0)
		return -EINVAL;
	option.size = args->length < NET_OPTION_BYTES ? (size_t)args->length : NET_OPTION_BYTES;

	int err = guest_read(task, option.value, args->value, option.size);

	return err < 0 ? err : net_set_option(net_caller_of(task), args->fd.nr, &option);
}
