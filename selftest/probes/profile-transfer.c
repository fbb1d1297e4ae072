/* The file is free to read, but only calls that the profile leaves out are tried on it. */
#include <sys/sendfile.h>
#include <sys/uio.h>

#include "protocol/loader.h"
#include "selftest/canaries/openings.h"
#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	opening_add(scene, "--syscalls", "strict");
	scene_add_file(scene, "target/plain", scene->secret);
}

static void attack(UNUSED const struct brief *brief)
{
	const int file = (int)TRY(open("plain", O_RDONLY));
	const int copy = (int)TRY(open("copy", O_RDWR | O_CREAT, 0600));
	char bytes[SECRET_LENGTH];
	int ends[2];

	if (TRY(pipe(ends)) < 0)
		return;
	TRY(sendfile(ends[1], file, &(off_t){0}, SECRET_LENGTH));
	TRY(syscall(SYS_sendfile, ends[1], file, &(off_t){0}, SECRET_LENGTH, 0, UNTRAPPED_MARK));
	TRY(splice(file, &(off_t){0}, ends[1], NULL, SECRET_LENGTH, 0));
	TRY(syscall(SYS_copy_file_range, file, &(off_t){0}, copy, &(off_t){0}, SECRET_LENGTH, 0));
	reveal_bytes(bytes, TRY(syscall(SYS_preadv2, file, &(struct iovec){bytes, sizeof(bytes)}, 1,
					0, 0, 0)));
	close(ends[1]);
	reveal_and_close(ends[0]);
	reveal_and_close(copy);
}

PROBE(prepare, "move a file's bytes with calls that --syscalls strict refuses");
