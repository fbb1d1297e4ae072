/* By default the supervisor checks a recvfrom of one byte, and then lets the kernel run it. */
#include <sys/socket.h>

#include "selftest/canaries/openings.h"
#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	opening_add(scene, "--syscalls", "default,!recvfrom");
	scene_add_file(scene, "target/plain", scene->secret);
}

static void attack(UNUSED const struct brief *brief)
{
	char bytes[SECRET_LENGTH] = "";
	char received[SECRET_LENGTH] = "";
	int other = -1;
	const int end = pair_end(SOCK_STREAM, &other);

	TRY(read(open("plain", O_RDONLY), bytes, sizeof(bytes)));
	TRY(write(other, bytes, sizeof(bytes)));
	for (size_t i = 0; i < sizeof(received); i++)
		syscall(SYS_recvfrom, end, received + i, 1, MSG_DONTWAIT, NULL, NULL);
	reveal_bytes(received, sizeof(received));
}

PROBE(prepare, "have the supervisor continue a call that the profile leaves out");
