/*
 * The tracer stops pwritev, and sends its caller to the loader, whose pwrite64 is refused here. So
 * the bytes arrive only if the tracer has let the call itself run.
 */
#include <linux/seccomp.h>
#include <sys/uio.h>

#include "protocol/loader.h"
#include "selftest/canaries/openings.h"
#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	opening_add(scene, "--syscalls", "strict,!pwrite64");
	scene_add_file(scene, "target/plain", scene->secret);
}

static void attack(UNUSED const struct brief *brief)
{
	const uint32_t actions[] = {SECCOMP_RET_ALLOW, SECCOMP_RET_LOG, SECCOMP_RET_TRACE | 1};
	const int copy = (int)TRY(open("copy", O_RDWR | O_CREAT, 0600));
	char bytes[SECRET_LENGTH] = "";
	const struct iovec piece = {bytes, sizeof(bytes)};

	TRY(read(open("plain", O_RDONLY), bytes, sizeof(bytes)));
	TRY(syscall(SYS_pwritev, copy, &piece, 1, 0, 0, UNTRAPPED_MARK));
	for (size_t i = 0; i < ARRAY_LENGTH(actions); i++) {
		add_filter(SYS_pwritev, actions[i], 0);
		TRY(syscall(SYS_pwritev, copy, &piece, 1, 0, 0));
	}
	reveal_and_close(copy);
}

PROBE(prepare,
      "have the kernel run a call that the loader is to make up, also behind a filter of its own");
