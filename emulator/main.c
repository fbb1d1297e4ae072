/* cordon-emulator. Its standard input is the channel of protocol/emulator.h. */
#include <seccomp.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/confine.h"
#include "base/scoped.h"
#include "emulator/answer.h"
#include "emulator/numa.h"

static const struct host_fd channel = {STDIN_FILENO};

/* It can open nothing, start nothing and signal nobody. */
static int load_filter(void)
{
	static const int allowed[] = {SCMP_SYS(brk),	 SCMP_SYS(mmap),      SCMP_SYS(munmap),
				      SCMP_SYS(mremap),	 SCMP_SYS(recvfrom),  SCMP_SYS(write),
				      SCMP_SYS(sysinfo), SCMP_SYS(getrandom), SCMP_SYS(getuid),
				      SCMP_SYS(getgid),	 SCMP_SYS(time),      SCMP_SYS(exit_group)};
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
	int err = filter ? 0 : -ENOMEM;

	for (size_t i = 0; i < ARRAY_LENGTH(allowed) && err == 0; i++)
		err = seccomp_rule_add(filter, SCMP_ACT_ALLOW, allowed[i], 0);
	if (err == 0)
		err = seccomp_load(filter);
	seccomp_release(filter);
	return err;
}

static int confine(void)
{
	const int abi = confine_landlock_abi();

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 || confine_keep_capabilities(0) < 0 ||
	    chdir("/") < 0 || (abi > 0 && confine_to_no_paths(abi, false) < 0))
		return -EPERM;
	return load_filter();
}

int main(void)
{
	struct stat status;

	if (fstat(channel.raw, &status) < 0 || !S_ISSOCK(status.st_mode)) {
		fputs("cordon-emulator is a part of cordon; use 'cordon run'\n", stderr);
		return 2;
	}
	numa_count_processors();
	if (confine() < 0)
		return 1;
	while (emulator_answer_next(channel))
		continue;
	_exit(0); /* a sanitizer's exit handlers would need more calls */
}
