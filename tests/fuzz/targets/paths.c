/*
 * Scripts of VFS calls; see support_vfs_script.c. None may reach a secret, change the host or leak
 * a descriptor, and what it leaves must come back from the journal exactly.
 */
#include "tests/fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	scoped_free char *script = fuzz_text(data, size);
	struct rig *rig = fuzz_rig();

	REQUIRE(rig_start(rig) == 0);
	rig_run(rig, script);
	rig_restart(rig);
	rig_stop(rig);
	rig_empty_scratch(rig);
	return 0;
}

/* clang-format off */
static const char *const starts[] = {
	"@0", "@1", "@2", "~/project", "~/shown", "~/frozen", "~/system", "~/home", "~/outside",
	"~/scratch", "", "/dev/shm", "/dev", "/dev/pts", "/dev/fd/%0", "/proc/self/fd/%1", "/proc/self",
	"/proc/thread-self", "/proc/77/task/77", "/proc", "/sys/devices/system/cpu",
};
static const char *const names[] = {
	"a", "a", "b", "b", "c", "..", "..", ".", "file", "file", "twin", "other", "dir", "dir", "sub",
	"inner", "deep", "empty", "link", "dirlink", "loop", "out", "fifo", ".env", "state", "+++",
};
static const char *const rare_names[] = {
	"", "private", "+++x", "cwd", "root", "exe", "fd", "fdinfo", "%0", "%2", "maps", "status", "stat",
	"cmdline", "mountinfo", "mounts", "task", "comm", "null", "ptmx", "tty", "#unnamed",
};
static const char *const numbers[] = {
	"0", "0", "1", "1", "2", "2", "3", "4", "5", "7", "13", "-1", "0102", "01002", "0302", "04000",
	"04002", "0200000", "0400000", "010000000", "010400000", "020200002", "0700", "0555", "02777",
	"01777", "010644", "0140644", "60000",
};
/* clang-format on */

#define PICK(list, seed) ((list)[(size_t)rand_r(seed) % ARRAY_LENGTH(list)])

static bool one_in(int count, unsigned *seed)
{
	return rand_r(seed) % count == 0;
}

static void put_path(struct wire_writer *out, unsigned *seed)
{
	bool rooted = one_in(3, seed);

	wire_print(out, " %s", rooted ? PICK(starts, seed) : PICK(names, seed));
	while (one_in(rooted ? 2 : 3, seed))
		wire_print(out, "/%s",
			   one_in(rooted ? 2 : 8, seed) ? PICK(rare_names, seed)
							: PICK(names, seed));
	if (one_in(4, seed))
		wire_print(out, "!");
}

static void put_line(struct wire_writer *out, unsigned *seed)
{
	size_t count = 1;

	while (rig_operation(count))
		count++;

	const char *operation = rig_operation((size_t)rand_r(seed) % count);
	int paths = strstr("symlink rename setxattr", operation) ? 2
		    : strstr("close list seek lock", operation)	 ? 0
								 : 1;

	wire_print(out, "%s", operation);
	for (int word = 0; word < 3; word++) {
		if (word < paths)
			put_path(out, seed);
		else
			wire_print(out, " %s", PICK(numbers, seed));
	}
	wire_print(out, "\n");
}

/* Changing bytes seldom makes a call that succeeds, so most mutations add or replace a line. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
	scoped_writer line = {0};

	if (one_in(4, &seed))
		return LLVMFuzzerMutate(data, size, max_size);
	put_line(&line, &seed);

	const uint8_t *before = memrchr(data, '\n', (size_t)rand_r(&seed) % (size + 1));
	size_t start = before ? (size_t)(before - data) + 1 : 0;
	const uint8_t *after = one_in(3, &seed) ? memchr(data + start, '\n', size - start) : NULL;
	size_t end = after ? (size_t)(after - data) + 1 : start;

	if (start + line.size + size - end > max_size)
		return LLVMFuzzerMutate(data, size, max_size);
	memmove(data + start + line.size, data + end, size - end);
	memcpy(data + start, line.data, line.size);
	return start + line.size + size - end;
}
