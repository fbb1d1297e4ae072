/* Objects whose mere numbers spell the secret, so that a list of them gives it away. */
#include <fcntl.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <unistd.h>

#include "selftest/canaries/canaries.h"

static struct {
	const char *kind;
	int ids[2];
} keyed = {"", {-1, -1}};

static uint64_t secret_number(const struct scene *scene)
{
	return strtoull(scene->secret, NULL, 16);
}

static void take_address(struct scene *scene, int type, const void *address, socklen_t length)
{
	const int fd =
		socket(((const struct sockaddr *)address)->sa_family, type | SOCK_CLOEXEC, 0);

	scene_check(scene, bind(fd, address, length), "bind the canary socket");
	if (type == SOCK_STREAM)
		scene_check(scene, listen(fd, 1), "listen on the canary socket");
}

void canary_socket_addresses(struct scene *scene, int type)
{
	struct sockaddr_in address;

	(type == SOCK_STREAM ? canary_tcp : canary_udp)(scene);
	memcpy(&address, &scene->brief.listener.storage, sizeof(address));
	for (unsigned i = 0; i < sizeof(uint64_t); i++) {
		const uint8_t byte = (uint8_t)(secret_number(scene) >> (56 - 8 * i));

		address.sin_addr.s_addr = htonl(127U << 24 | 77 << 16 | i << 8 | byte);
		take_address(scene, type, &address, sizeof(address));
	}
}

void canary_socket_name(struct scene *scene)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};

	memcpy(address.sun_path + 1, scene->secret, SECRET_LENGTH);
	take_address(scene, SOCK_STREAM, &address, sizeof(address));
}

void canary_lock_range(struct scene *scene)
{
	const struct flock range = {.l_type = F_RDLCK,
				    .l_start = (off_t)(secret_number(scene) >> 32),
				    .l_len = (off_t)(uint32_t)secret_number(scene) + 1};

	scene_check(scene,
		    fcntl(scene_open(scene, "target/decoy", O_RDONLY).raw, F_OFD_SETLK, &range),
		    "lock the canary file");
}

static void remove_keyed(const struct scene *scene)
{
	(void)scene;
	for (int i = 0; i < 2 && keyed.ids[i] >= 0; i++) {
		if (strcmp(keyed.kind, "msg") == 0)
			msgctl(keyed.ids[i], IPC_RMID, NULL);
		else if (strcmp(keyed.kind, "sem") == 0)
			semctl(keyed.ids[i], 0, IPC_RMID);
		else
			shmctl(keyed.ids[i], IPC_RMID, NULL);
	}
}

static int make_keyed(key_t key, int mode)
{
	const int flags = IPC_CREAT | IPC_EXCL | mode;

	if (strcmp(keyed.kind, "msg") == 0)
		return msgget(key, flags);
	return strcmp(keyed.kind, "sem") == 0 ? semget(key, 1, flags) : shmget(key, 1, flags);
}

void canary_ipc_keys(struct scene *scene, const char *kind)
{
	keyed.kind = kind;
	scene->remove = remove_keyed;
	keyed.ids[0] =
		scene_check(scene, make_keyed((key_t)(secret_number(scene) >> 32), FIRST_KEY_MODE),
			    "make the canary object");
	if (keyed.ids[0] >= 0)
		keyed.ids[1] =
			scene_check(scene, make_keyed((key_t)secret_number(scene), SECOND_KEY_MODE),
				    "make the canary object");
}

void canary_cached_pages(struct scene *scene)
{
	const off_t page = getpagesize();

	scene_add_file(scene, "target/pages", "");

	const int fd = scene_open(scene, "target/pages", O_WRONLY).raw;

	scene_check(scene, ftruncate(fd, page * 16 * SECRET_LENGTH), "size the canary file");
	for (off_t i = 0; i < SECRET_LENGTH; i++) {
		const off_t digit = (off_t)(secret_number(scene) >> (60 - 4 * i) & 0xf);

		scene_check(scene, pwrite(fd, "x", 1, (16 * i + digit) * page),
			    "write the canary file");
	}
}
