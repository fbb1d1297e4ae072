#include "supervisor/walls/walls.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/confine.h"

int walls_confine(uint32_t capabilities, struct host_fd ruleset)
{
	const int err = confine_keep_capabilities(capabilities);

	if (err < 0)
		return err;
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
		return last_error();
	return host_fd_valid(ruleset) ? confine_enforce(&(struct ruleset){.fd = ruleset}, 0) : 0;
}

long walls_load_filter(struct embedded filter, unsigned flags)
{
	const struct sock_fprog program = {
		(unsigned short)(filter.size / sizeof(struct sock_filter)), (void *)filter.bytes};

	return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
}
