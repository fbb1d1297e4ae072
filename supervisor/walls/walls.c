#include "supervisor/walls/walls.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/confine.h"
#include "base/text.h"
#include "protocol/plan.h"

enum {
	READ = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR,
	USE_DEVICE = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_WRITE_FILE | FS_IOCTL_DEV,
	USE_SCRATCH = READ | LANDLOCK_ACCESS_FS_WRITE_FILE | FS_TRUNCATE |
		      LANDLOCK_ACCESS_FS_MAKE_REG | LANDLOCK_ACCESS_FS_MAKE_DIR |
		      LANDLOCK_ACCESS_FS_MAKE_FIFO | LANDLOCK_ACCESS_FS_REMOVE_FILE |
		      LANDLOCK_ACCESS_FS_REMOVE_DIR,
};

/* What cannot be opened gets no rule, and so stays out of reach. */
static int allow_path(struct ruleset *ruleset, const char *path, bool device)
{
	scoped_fd place = HOST_FD_NONE;

	if (host_fd_open(path, O_PATH, &place) < 0)
		return 0;
	return confine_allow(ruleset, place, device ? USE_DEVICE : READ);
}

static int landlock_supervisor(const struct sandbox_plan *plan, int abi)
{
	struct ruleset ruleset = {HOST_FD_NONE, 0};
	int err = confine_create_ruleset(abi, false, &ruleset);

	for (size_t i = 0; i < plan->view.count && err == 0; i++) {
		const struct view_part *part = &plan->view.parts[i];

		if (part->kind == VIEW_SYSTEM && plan->view.image)
			continue;
		if (part->kind >= VIEW_KERNEL_LINK ||
		    (part->kind == VIEW_KERNEL_FILE && text_starts(part->path, "/proc/")))
			continue;
		if (part->kind != VIEW_EMPTY && part->kind != VIEW_LINK && part->kind != VIEW_FILE)
			err = allow_path(
				&ruleset, part->kind == VIEW_HOME ? part->source : part->path,
				part->kind == VIEW_KERNEL_FILE && text_starts(part->path, "/dev/"));
	}
	if (err == 0 && plan->view.image)
		err = allow_path(&ruleset, plan->view.image, false);
	if (err == 0)
		err = allow_path(&ruleset, "/proc", false);
	if (err == 0)
		err = allow_path(&ruleset, "/dev/pts", true);
	if (err == 0)
		err = confine_allow(&ruleset, plan->scratch, USE_SCRATCH);
	return confine_enforce(&ruleset, err);
}

int walls_confine_supervisor(const struct sandbox_plan *plan, int landlock_abi)
{
	/* Root expects to read a project that another user owns. */
	int err = confine_keep_capabilities(getuid() == 0 ? CAP_TO_MASK(CAP_DAC_READ_SEARCH) : 0);

	if (err < 0)
		return err;
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
		return last_error();
	return landlock_abi > 0 ? landlock_supervisor(plan, landlock_abi) : 0;
}

long walls_load_filter(struct embedded filter, unsigned flags)
{
	const struct sock_fprog program = {
		(unsigned short)(filter.size / sizeof(struct sock_filter)), (void *)filter.bytes};

	return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
}
