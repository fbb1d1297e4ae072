#include "supervisor/walls.h"

#include <linux/capability.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "supervisor/embedded.h"
#include "supervisor/landlock.h"

/* Of the capabilities that the process has, leaves those in `kept`, which are among the first 32.
 */
static int keep_capabilities(uint32_t kept)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct sets[2];

	if (syscall(SYS_capget, &header, sets) < 0)
		return last_error();
	/* no_new_privs already keeps an exec by root from bringing them back; this is a second
	 * stop. */
	if (sets[0].effective & CAP_TO_MASK(CAP_SETPCAP)) {
		for (int capability = 0; prctl(PR_CAPBSET_DROP, capability) == 0; capability++)
			continue;
	}
	kept &= sets[0].effective;
	sets[0] = (struct __user_cap_data_struct){.effective = kept, .permitted = kept};
	sets[1] = (struct __user_cap_data_struct){0};
	return (int)checked(syscall(SYS_capset, &header, sets));
}

int walls_confine_supervisor(const struct sandbox_plan *plan, int landlock_abi)
{
	/* Root expects to read a project that another user owns. */
	int err = keep_capabilities(getuid() == 0 ? CAP_TO_MASK(CAP_DAC_READ_SEARCH) : 0);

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
	int err = keep_capabilities(0);

	return err < 0 || landlock_abi == 0 ? err : landlock_confine_guests(landlock_abi);
}
