/* System V semaphores. */
#include <sys/sem.h>

#include "base/vector.h"
#include "emulator/ipc/calls.h"

enum {
	SET_LIMIT = 32000,	   /* Linux's default */
	OPERATION_LIMIT = 500,	   /* Linux's default */
	VALUE_LIMIT = 32767,	   /* Linux's default */
	SEMAPHORE_LIMIT = 1 << 20, /* past it: ENOSPC */
	UNDO_LIMIT = 1 << 14,	   /* past it: ENOSPC */
};

struct semaphore {
	int value;
	pid_t last;
};

struct set {
	struct ipc_object object;
	time_t operated;
	int count;
	struct semaphore semaphores[];
};

struct undo {
	pid_t pid;
	int id;
	int number;
	int adjustment; /* 0: the record is free */
};

static struct ipc_table sets;
static VECTOR(struct undo) undos;

static int create_set(const struct caller *caller, const struct semget_args *args)
{
	if (args->count == 0)
		return -EINVAL;
	if (sets.units + (size_t)args->count > SEMAPHORE_LIMIT)
		return -ENOSPC;

	struct set *set = calloc(1, sizeof(*set) + (size_t)args->count * sizeof(struct semaphore));
	int id = set ? ipc_add(caller, &sets, &set->object, args->key, args->flags) : -ENOMEM;

	if (id < 0) {
		free(set);
		return id;
	}
	set->count = args->count;
	sets.units += (size_t)set->count;
	return id;
}

long serve_semget(const struct caller *caller, const struct semget_args *args)
{
	struct ipc_object *found;

	if (args->count < 0 || args->count > SET_LIMIT)
		return -EINVAL;

	int err = ipc_find_key(caller, &sets, args->key, args->flags, &found);

	if (err < 0 || !found)
		return err < 0 ? err : create_set(caller, args);
	return args->count > ((struct set *)found)->count ? -EINVAL : found->id;
}

static int adjust_undo(struct undo change)
{
	struct undo *free_record = NULL;

	vector_for_each(undo, &undos) {
		if (undo->adjustment == 0) {
			free_record = undo;
		} else if (undo->pid == change.pid && undo->id == change.id &&
			   undo->number == change.number) {
			if (abs(undo->adjustment + change.adjustment) > VALUE_LIMIT)
				return -ERANGE;
			undo->adjustment += change.adjustment;
			return 0;
		}
	}
	if (!free_record)
		return undos.count < UNDO_LIMIT && vector_push(&undos, change) ? 0 : -ENOSPC;
	*free_record = change;
	return 0;
}

/* `number` is negative for the whole set. */
static void forget_undos(int id, int number)
{
	vector_for_each(undo, &undos) {
		if (undo->id == id && (number < 0 || undo->number == number))
			undo->adjustment = 0;
	}
}

void undo_semaphores(const struct caller *caller)
{
	const pid_t pid = caller->pid;

	vector_for_each(undo, &undos) {
		if (undo->pid != pid || undo->adjustment == 0)
			continue;

		struct set *set = (struct set *)sets.objects[undo->id % IPC_LIMIT];
		struct semaphore *semaphore = &set->semaphores[undo->number];
		int value = semaphore->value + undo->adjustment;

		*semaphore = (struct semaphore){
			value < 0 ? 0 : (value > VALUE_LIMIT ? VALUE_LIMIT : value), pid};
		undo->adjustment = 0;
		ipc_announce(caller, &set->object);
	}
}

/* With `sign` -1, takes back an operation that has succeeded. */
static int operate(const struct caller *caller, struct set *set, const struct sembuf *operation,
		   int sign)
{
	struct semaphore *semaphore = &set->semaphores[operation->sem_num];
	int change = sign * operation->sem_op;
	int err = 0;

	if (semaphore->value + change < 0 || (change == 0 && sign > 0 && semaphore->value != 0))
		return -EAGAIN;
	if (semaphore->value + change > VALUE_LIMIT)
		return -ERANGE;
	if (change != 0 && (operation->sem_flg & SEM_UNDO))
		err = adjust_undo(
			(struct undo){caller->pid, set->object.id, operation->sem_num, -change});
	if (err == 0)
		semaphore->value += change;
	return err;
}

static int wait_detail(const struct set *set, int number, bool for_zero)
{
	return (set->object.id % IPC_LIMIT * SET_LIMIT + number) * 2 + for_zero;
}

static long operate_all(const struct caller *caller, struct set *set,
			const struct sembuf operations[], int count, int64_t timeout_ms)
{
	for (int done = 0; done < count; done++) {
		const struct sembuf *operation = &operations[done];
		long err = operate(caller, set, operation, 1);

		if (err == 0)
			continue;
		while (done > 0)
			operate(caller, set, &operations[--done], -1);
		if (err != -EAGAIN || (operation->sem_flg & IPC_NOWAIT))
			return err;
		return ipc_wait(caller, &set->object, timeout_ms,
				wait_detail(set, operation->sem_num, operation->sem_op == 0));
	}
	for (int i = 0; i < count; i++)
		set->semaphores[operations[i].sem_num].last = caller->pid;
	set->operated = time(NULL);
	ipc_announce(caller, &set->object);
	return 0;
}

static int read_timeout(const struct caller *caller, struct guest_ptr from, int64_t *out)
{
	struct timespec time = {0};
	int err = from.addr ? caller_read(caller, &time, from, sizeof(time)) : 0;

	if (err < 0 || time.tv_sec < 0 || time.tv_nsec < 0 || time.tv_nsec >= 1000000000)
		return err < 0 ? err : -EINVAL;
	*out = !from.addr || time.tv_sec > INT32_MAX
		       ? -1
		       : time.tv_sec * 1000 + (time.tv_nsec + 999999) / 1000000;
	return 0;
}

long serve_semtimedop(const struct caller *caller, const struct semtimedop_args *args)
{
	struct sembuf operations[OPERATION_LIMIT];
	int64_t timeout_ms = -1;
	mode_t access = S_IRUSR;
	int highest = 0;
	struct set *set;

	if (args->count == 0 || (unsigned)args->count > OPERATION_LIMIT)
		return args->count == 0 ? -EINVAL : -E2BIG;

	int err = caller_read(caller, operations, args->operations,
			      (size_t)args->count * sizeof(*operations));

	if (err == 0)
		err = read_timeout(caller, args->timeout, &timeout_ms);
	if (err < 0)
		return err;
	for (int i = 0; i < args->count; i++) {
		access = operations[i].sem_op ? S_IWUSR : access;
		highest = operations[i].sem_num > highest ? operations[i].sem_num : highest;
	}

	err = ipc_find(caller, &sets, args->id, access, (struct ipc_object **)&set);
	if (err < 0 || highest >= set->count)
		return err < 0 ? err : -EFBIG;
	return operate_all(caller, set, operations, args->count, timeout_ms);
}

static long count_waiters(const struct caller *caller, const struct set *set, int detail)
{
	return caller_need(caller,
			   (struct emulator_frame){NEED_WAITERS, .value = detail,
						   .place = (uint64_t)set->object.id},
			   "", 0, NULL);
}

static long set_values(const struct caller *caller, struct set *set, int number,
		       const unsigned short *values)
{
	int count = number < 0 ? set->count : 1;

	for (int i = 0; i < count; i++) {
		if (values[i] > VALUE_LIMIT)
			return -ERANGE;
	}
	for (int i = 0; i < count; i++)
		set->semaphores[number < 0 ? i : number] =
			(struct semaphore){values[i], caller->pid};
	set->object.changed = time(NULL);
	forget_undos(set->object.id, number);
	ipc_announce(caller, &set->object);
	return 0;
}

static long control_one(const struct caller *caller, struct set *set,
			const struct semctl_args *args)
{
	int value = (int)args->argument;

	if (args->number < 0 || args->number >= set->count)
		return -EINVAL;
	switch (args->command) {
	case GETVAL:
		return set->semaphores[args->number].value;
	case GETPID:
		return set->semaphores[args->number].last;
	case GETNCNT:
	case GETZCNT:
		return count_waiters(caller, set,
				     wait_detail(set, args->number, args->command == GETZCNT));
	case SETVAL:
		return value < 0 || value > VALUE_LIMIT
			       ? -ERANGE
			       : set_values(caller, set, args->number,
					    &(unsigned short){(unsigned short)value});
	default:
		return -EINVAL;
	}
}

static long control_all(const struct caller *caller, struct set *set,
			const struct semctl_args *args)
{
	const struct guest_ptr array = {args->argument};
	unsigned short values[SET_LIMIT];
	size_t size = (size_t)set->count * sizeof(*values);

	if (args->command == SETALL) {
		int err = caller_read(caller, values, array, size);

		return err < 0 ? err : set_values(caller, set, -1, values);
	}
	for (int i = 0; i < set->count; i++)
		values[i] = (unsigned short)set->semaphores[i].value;
	return caller_write(caller, array, values, size);
}

void print_semaphores(struct wire_writer *out)
{
	wire_print(out, "       key      semid perms      nsems   uid   gid  cuid  cgid"
			"      otime      ctime\n");
	for_each_object(const struct set, set, &sets) {
		ipc_print_key(&set->object, out);
		wire_print(out, "%10d", set->count);
		ipc_print_owners(&set->object, out);
		wire_print(out, " %10ld %10ld\n", set->operated, set->object.changed);
	}
}

static long control_set(const struct caller *caller, struct set *set,
			const struct semctl_args *args)
{
	const struct guest_ptr address = {args->argument};
	struct semid_ds status = {.sem_perm = set->object.permissions,
				  .sem_otime = set->operated,
				  .sem_ctime = set->object.changed,
				  .sem_nsems = (unsigned)set->count};
	int err;

	switch (args->command) {
	case IPC_STAT:
		return caller_write(caller, address, &status, sizeof(status));
	case IPC_SET:
		err = caller_read(caller, &status, address, sizeof(status));
		if (err == 0)
			ipc_set_permissions(&set->object, &status.sem_perm);
		return err;
	case IPC_RMID:
		forget_undos(set->object.id, -1);
		sets.units -= (size_t)set->count;
		ipc_remove(caller, &sets, &set->object);
		return 0;
	case GETALL:
	case SETALL:
		return control_all(caller, set, args);
	default:
		return control_one(caller, set, args);
	}
}

static mode_t access_needed(int command)
{
	if (command == IPC_SET || command == IPC_RMID)
		return IPC_OWNERSHIP;
	return command == SETVAL || command == SETALL ? S_IWUSR : S_IRUSR;
}

static long write_summary(const struct caller *caller, const struct semctl_args *args)
{
	const struct ipc_census census = ipc_take_census(&sets);
	const struct seminfo info = {.semmni = IPC_LIMIT,
				     .semmns = SEMAPHORE_LIMIT,
				     .semmsl = SET_LIMIT,
				     .semopm = OPERATION_LIMIT,
				     .semvmx = VALUE_LIMIT,
				     .semusz = census.count,
				     .semaem = args->command == SEM_INFO ? (int)census.units
									 : VALUE_LIMIT};
	int err = caller_write(caller, (struct guest_ptr){args->argument}, &info, sizeof(info));

	return err < 0 ? err : census.highest_index;
}

static long control(const struct caller *caller, const struct semctl_args *args)
{
	struct set *set;
	int err = ipc_find(caller, &sets, args->id, access_needed(args->command),
			   (struct ipc_object **)&set);

	return err < 0 ? err : control_set(caller, set, args);
}

long serve_semctl(const struct caller *caller, const struct semctl_args *args)
{
	if (args->command == IPC_INFO || args->command == SEM_INFO)
		return write_summary(caller, args);
	if (args->command != SEM_STAT && args->command != SEM_STAT_ANY)
		return control(caller, args);

	int id = ipc_id_at(&sets, args->id);
	long err = id < 0 ? id
			  : control(caller, &(struct semctl_args){id, 0, IPC_STAT, args->argument});

	return err < 0 ? err : id;
}
