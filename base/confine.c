#include "base/confine.h"

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int confine_keep_capabilities(uint32_t kept)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct sets[2];

	if (syscall(SYS_capget, &header, sets) < 0)
		return last_error();
	/* A second stop: no_new_privs already keeps an exec by root from bringing them back. */
	if (sets[0].effective & CAP_TO_MASK(CAP_SETPCAP)) {
		for (int capability = 0; prctl(PR_CAPBSET_DROP, capability) == 0; capability++)
			continue;
	}
	kept &= sets[0].effective;
	sets[0] = (struct __user_cap_data_struct){.effective = kept, .permitted = kept};
	sets[1] = (struct __user_cap_data_struct){0};
	return (int)checked(syscall(SYS_capset, &header, sets));
}

int confine_enforce(struct ruleset *ruleset, int err)
{
	if (err == 0)
		err = (int)checked(syscall(SYS_landlock_restrict_self, ruleset->fd.raw, 0));
	host_fd_close(&ruleset->fd);
	return err;
}
