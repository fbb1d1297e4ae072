#include "supervisor/walls/walls.h"

#include <linux/capability.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/confine.h"
#include "supervisor/walls/embedded.h"
#include "supervisor/walls/landlock.h"

int walls_confine_supervisor(const struct sandbox_plan *plan, int landlock_abi)
{
	/* Root expects to read a project that another user owns. */
	int err = confine_keep_capabilities(getuid() == 0 ? CAP_TO_MASK(CAP_DAC_READ_SEARCH) : 0);

	if (err < 0)
		return err;
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
		return last_error();
	return landlock_abi > 0 ? landlock_confine_supervisor(plan, landlock_abi) : 0;
}

int walls_filter_supervisor(void)
{
	struct sock_fprog filter;

	embedded_supervisor_filter(&filter);
	return (int)checked(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter));
}

int walls_confine_guests(int landlock_abi)
{
	int err = confine_keep_capabilities(0);

	return err < 0 || landlock_abi == 0 ? err : landlock_confine_guests(landlock_abi);
}
