/* cordon-core, which writes one core file. protocol/crash.h lists its descriptors. */
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/call_filter.h"
#include "base/confine.h"
#include "coredump/elf_file.h"

/* It can open nothing, start nothing and signal nobody. */
static const struct allowed_call allowed[] = {
	ALLOW_CALL(brk),       ALLOW_CALL(mmap),       ALLOW_CALL(munmap),   ALLOW_CALL(mremap),
	ALLOW_CALL(read),      ALLOW_CALL(pread64),    ALLOW_CALL(pwrite64), ALLOW_CALL(ftruncate),
	ALLOW_CALL(getrandom), ALLOW_CALL(exit_group),
};

int main(void)
{
	static struct process process;
	struct stat status;

	if (fstat(CORE_ALIVE_FD, &status) < 0 || !S_ISSOCK(status.st_mode) ||
	    fstat(crash_fd(CRASH_MEMORY_FD).raw, &status) < 0) {
		fputs("cordon-core is a part of cordon; use 'cordon run --core-dir'\n", stderr);
		return 2;
	}
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || prctl(PR_SET_DUMPABLE, 0) < 0 ||
	    confine_helper() < 0 || call_filter_load(allowed, ARRAY_LENGTH(allowed)) < 0)
		return EPERM;

	const int result = process_load(&process) ?: elf_file_write(&process);

	_exit(abs(result)); /* a sanitizer's exit handlers would need more calls */
}
