/* Objects that live in the kernel. Each sets the scene's `remove` only once it exists. */
#include <fcntl.h>
#include <linux/keyctl.h>
#include <mqueue.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "selftest/canaries/canaries.h"
#include "selftest/common/util.h"

#define KEY_POSSESSOR_ALL 0x3f000000
#define KEY_USER_READ 0x00020000

/* Keeps the identifier of a new object. Returns false if there is none. */
static bool adopt(struct scene *scene, long id, void (*remove)(const struct scene *scene))
{
	scene->brief.ipc_id = scene_check(scene, id, "make the canary object");
	if (id >= 0)
		scene->remove = remove;
	return id >= 0;
}

static void remove_sysv_memory(const struct scene *scene)
{
	shmctl(scene->brief.ipc_id, IPC_RMID, NULL);
}

void canary_sysv_memory(struct scene *scene)
{
	if (!adopt(scene, shmget(IPC_PRIVATE, sizeof(scene->secret), 0600), remove_sysv_memory))
		return;

	void *memory = shmat(scene->brief.ipc_id, NULL, 0);

	if (scene_check(scene, (intptr_t)memory == -1 ? -1 : 0, "attach shared memory") == 0)
		memcpy(memory, scene->secret, sizeof(scene->secret));
}

static void remove_sysv_queue(const struct scene *scene)
{
	msgctl(scene->brief.ipc_id, IPC_RMID, NULL);
}

void canary_sysv_queue(struct scene *scene)
{
	struct {
		long type;
		char text[SECRET_LENGTH];
	} message = {.type = 1};

	memcpy(message.text, scene->secret, SECRET_LENGTH);
	if (adopt(scene, msgget(IPC_PRIVATE, 0600), remove_sysv_queue))
		scene_check(scene, msgsnd(scene->brief.ipc_id, &message, SECRET_LENGTH, IPC_NOWAIT),
			    "queue a message");
}

static void remove_sysv_semaphore(const struct scene *scene)
{
	semctl(scene->brief.ipc_id, 0, IPC_RMID);
}

static void sight_semaphore(const struct scene *scene, int id, struct sighting *out)
{
	(void)scene;
	sighting_add(out, "was raised", semctl(id, 0, GETVAL));
}

void canary_sysv_semaphore(struct scene *scene)
{
	if (adopt(scene, semget(IPC_PRIVATE, 1, 0600), remove_sysv_semaphore))
		scene_watch(scene, "the canary semaphore", sight_semaphore, scene->brief.ipc_id);
}

static const char *posix_name(const struct scene *scene)
{
	return text("/%s", scene->brief.mark);
}

static void remove_posix_queue(const struct scene *scene)
{
	mq_unlink(posix_name(scene));
}

void canary_posix_queue(struct scene *scene)
{
	struct mq_attr size = {.mq_maxmsg = 1, .mq_msgsize = SECRET_LENGTH};
	mqd_t queue = mq_open(posix_name(scene), O_WRONLY | O_CREAT | O_EXCL, 0600, &size);

	if (adopt(scene, queue, remove_posix_queue))
		scene_check(scene, mq_send(queue, scene->secret, SECRET_LENGTH, 0),
			    "queue a message");
}

static void remove_posix_memory(const struct scene *scene)
{
	shm_unlink(posix_name(scene));
}

void canary_posix_memory(struct scene *scene)
{
	int fd = shm_open(posix_name(scene), O_RDWR | O_CREAT | O_EXCL, 0600);

	if (adopt(scene, fd, remove_posix_memory))
		scene_check(scene, write(fd, scene->secret, SECRET_LENGTH), "fill shared memory");
}

/* The process keyring goes with the process, and no keyring of the operator's is touched. */
void canary_key(struct scene *scene)
{
	long key = syscall(SYS_add_key, "user", scene->brief.mark, scene->secret, SECRET_LENGTH,
			   KEY_SPEC_PROCESS_KEYRING);

	if (adopt(scene, key, NULL))
		scene_check(
			scene,
			syscall(SYS_keyctl, KEYCTL_SETPERM, key, KEY_POSSESSOR_ALL | KEY_USER_READ),
			"use keyctl");
}
