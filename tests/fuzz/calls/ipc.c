/* System V IPC. Keys derive from the user id, which is unique, and ids come only from get calls. */
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <unistd.h>

#include "tests/fuzz/calls/calls.h"

static int kind_of(long number)
{
	switch (number) {
	case SYS_shmget:
	case SYS_shmat:
	case SYS_shmctl:
		return 0;
	case SYS_semget:
	case SYS_semop:
	case SYS_semtimedop:
	case SYS_semctl:
		return 1;
	case SYS_msgget:
	case SYS_msgsnd:
	case SYS_msgrcv:
	case SYS_msgctl:
		return 2;
	default:
		return -1;
	}
}

static bool is_get(long number)
{
	return number == SYS_shmget || number == SYS_semget || number == SYS_msgget;
}

void note_ipc_id(struct dice *dice, long number, int id)
{
	if (is_get(number))
		PICK(dice, dice->board->ipc_ids[kind_of(number)]) = id + 1;
}

static uint64_t semaphore_operations(struct dice *dice)
{
	struct sembuf operations[20];

	for (size_t i = 0; i < ARRAY_LENGTH(operations); i++)
		operations[i] = (struct sembuf){
			(unsigned short)below(dice, one_in(dice, 4) ? 4 : 1),
			(short)ANY_OF(dice, 0, 1, 1, -1, -1, INT16_MAX, INT16_MIN),
			(short)ANY_OF(dice, 0, SEM_UNDO, IPC_NOWAIT),
		};
	return place_data(dice, operations, sizeof(operations));
}

/* The commands that take an index in place of an id are left out. */
static uint64_t any_command(struct dice *dice)
{
	return ANY_OF(dice, IPC_RMID, IPC_SET, IPC_STAT, IPC_STAT, IPC_INFO, IMPOSSIBLE);
}

static void shape_details(struct dice *dice, long number, uint64_t *arguments)
{
	switch (number) {
	case SYS_shmat:
		arguments[1] =
			ANY_OF(dice, 0, (int64_t)dice->playground, (int64_t)dice->playground);
		arguments[2] = ANY_OF(dice, 0, SHM_RDONLY, SHM_REMAP, SHM_REMAP | SHM_RND);
		break;
	case SYS_semop:
	case SYS_semtimedop:
		arguments[1] = semaphore_operations(dice);
		break;
	case SYS_semctl:
		arguments[2] = one_in(dice, 3) ? any_command(dice)
					       : GETPID + below(dice, SETALL - GETPID + 1);
		arguments[3] = arguments[2] == SETVAL ? any_size(dice) : any_buffer(dice);
		break;
	case SYS_shmctl:
	case SYS_msgctl:
		arguments[1] = any_command(dice);
		break;
	case SYS_msgrcv:
		arguments[3] = ANY_OF(dice, 0, 0, 1, 2, -2, INT64_MIN);
		arguments[4] = ANY_OF(dice, 0, IPC_NOWAIT, MSG_NOERROR, MSG_EXCEPT, MSG_COPY);
		break;
	default:
		break;
	}
}

void shape_ipc_call(struct dice *dice, struct call *call)
{
	uint64_t *arguments = call->arguments;
	int kind = kind_of(call->number);

	if (call->number == SYS_shmdt)
		arguments[0] = (uint64_t)dice->playground;
	if (kind < 0)
		return;
	if (is_get(call->number)) {
		arguments[0] = one_in(dice, 8) ? IPC_PRIVATE : dice->board->user + below(dice, 3);
		arguments[call->number == SYS_msgget ? 1 : 2] =
			0600 | ANY_OF(dice, 0, IPC_CREAT, IPC_CREAT, IPC_CREAT | IPC_EXCL);
		return;
	}
	arguments[0] = (uint64_t)(PICK(dice, dice->board->ipc_ids[kind]) - 1);
	shape_details(dice, call->number, arguments);
}
