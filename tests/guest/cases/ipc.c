/* System V IPC. Natively these are the host's objects, so each case removes what it makes. */
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>

#include "tests/guest/guest.h"

static long attachments(int id)
{
	struct shmid_ds status;

	OK(shmctl(id, IPC_STAT, &status));
	return (long)status.shm_nattch;
}

CASE(segment_is_shared_and_counted)
{
	int id = OK(shmget(IPC_PRIVATE, 5000, 0600));
	char *first = (char *)OK(shmat(id, NULL, 0));
	char *second = (char *)OK(shmat(id, NULL, SHM_RDONLY));
	pid_t child = start_idle_child();

	OK(shmctl(id, IPC_RMID, NULL));
	first[4999] = 'x';
	EQUAL(second[4999], 'x');
	FAILS(getcwd(second, PAGE) ? 0 : -1, EFAULT);
	EQUAL(attachments(id), 4);
	OK(kill(child, SIGKILL));
	outcome(child);
	OK(shmdt(second));
	FAILS(shmdt(second), EINVAL);
	FAILS(shmdt(first + PAGE), EINVAL);
	EQUAL(attachments(id), 1);
	EQUAL(shmat(id, second, 0), second);
	FAILS(shmat(id, second, 0), EINVAL);
	OK(shmdt(second));
	OK(shmdt(first));
	FAILS(shmat(id, NULL, 0), EINVAL);
}

CASE(attaching_leaves_no_descriptor)
{
	int id = OK(shmget(IPC_PRIVATE, 1, 0600));
	char *before = listing("/proc/self/fd");

	start_ticking(200, 0);
	for (int i = 0; i < 100; i++)
		OK(shmdt((void *)OK(shmat(id, NULL, 0))));
	stop_ticking();
	OK(shmctl(id, IPC_RMID, NULL));
	SAME_TEXT(listing("/proc/self/fd"), before);
}

CASE(keys_find_objects)
{
	key_t key = 0x63000000 | getpid();
	int id = OK(shmget(key, PAGE, IPC_CREAT | IPC_EXCL | 0600));

	EQUAL(shmget(key, 1, 0), id);
	FAILS(shmget(key, PAGE + 1, 0), EINVAL);
	FAILS(shmget(key, PAGE, IPC_CREAT | IPC_EXCL), EEXIST);
	FAILS(semget(key, 1, 0), ENOENT);
	OK(shmctl(id, IPC_RMID, NULL));
	FAILS(shmget(key, 1, 0), ENOENT);
}

static int change(int id, int number, int by, int flags)
{
	return semop(id, &(struct sembuf){(unsigned short)number, (short)by, (short)flags}, 1);
}

CASE(semaphore_operations_are_all_or_nothing)
{
	int id = OK(semget(IPC_PRIVATE, 2, 0600));
	struct sembuf both[] = {{0, -1, SEM_UNDO}, {1, -1, IPC_NOWAIT}};
	unsigned short values[] = {1, 0};

	OK(semctl(id, 0, SETALL, values));
	FAILS(semop(id, both, 2), EAGAIN);
	EQUAL(semctl(id, 0, GETVAL), 1);
	FAILS(change(id, 0, 32767, 0), ERANGE);
	FAILS(change(id, 2, 1, 0), EFBIG);
	FAILS(semtimedop(id, &(struct sembuf){0, 0, 0}, 1, &(struct timespec){0, 5000000}), EAGAIN);
	OK(change(id, 1, 3, 0));
	OK(semop(id, both, 2));
	OK(semctl(id, 0, GETALL, values));
	EQUAL(values[0] * 10 + values[1], 2);
	OK(semctl(id, 0, IPC_RMID));
}

static pid_t start_waiter(int id)
{
	pid_t child = start_child();

	if (child == 0)
		_exit(change(id, 0, -1, SEM_UNDO) < 0 ? errno : 0);
	while (semctl(id, 0, GETNCNT) == 0)
		usleep(1000);
	return child;
}

CASE(semaphore_waits_end)
{
	int id = OK(semget(IPC_PRIVATE, 1, 0600));
	pid_t child = start_waiter(id);

	OK(change(id, 0, 1, 0));
	EQUAL(outcome(child), 0);
	EQUAL(semctl(id, 0, GETPID), child);
	OK(change(id, 0, -1, IPC_NOWAIT)); /* its exit has given it back */
	start_ticking(2000, SA_RESTART);
	FAILS(change(id, 0, -1, 0), EINTR);
	stop_ticking();
	child = start_waiter(id);
	OK(semctl(id, 0, IPC_RMID));
	EQUAL(outcome(child), EIDRM);
}

struct note {
	long type;
	char text[8];
};

CASE(messages_are_chosen_by_type)
{
	int id = OK(msgget(IPC_PRIVATE, 0600));
	pid_t child = start_child();
	struct note note = {0};

	if (child == 0)
		_exit(msgrcv(id, &note, 8, 9, 0) != 5);
	OK(msgsnd(id, &(struct note){3, "three"}, 6, 0));
	OK(msgsnd(id, &(struct note){9, "nine"}, 5, 0));
	OK(msgsnd(id, &(struct note){2, "two"}, 4, 0));
	FAILS(msgsnd(id, &(struct note){0, ""}, 1, 0), EINVAL);
	EQUAL(outcome(child), 0);
	FAILS(msgrcv(id, &note, 2, 0, 0), E2BIG);
	EQUAL(msgrcv(id, &note, 8, -5, 0), 4);
	SAME_TEXT(note.text, "two");
	FAILS(msgrcv(id, &note, 8, 3, IPC_NOWAIT | MSG_EXCEPT), ENOMSG);
	OK(msgctl(id, IPC_RMID, NULL));
}

CASE(waiters_are_counted_and_an_end_is_undone)
{
	int id = OK(semget(IPC_PRIVATE, 2, 0600));
	pid_t child = start_child();

	if (child == 0) {
		OK(semop(id, &(struct sembuf){0, 3, SEM_UNDO}, 1));
		_exit(semop(id, &(struct sembuf){1, -1, 0}, 1));
	}
	while (OK(semctl(id, 1, GETNCNT)) == 0)
		sched_yield();
	EQUAL(semctl(id, 0, GETNCNT), 0);
	EQUAL(semctl(id, 0, GETVAL), 3);
	OK(kill(child, SIGKILL));
	OK(semop(id, &(struct sembuf){0, 0, 0}, 1));
	OK(semctl(id, 0, IPC_RMID));
}
