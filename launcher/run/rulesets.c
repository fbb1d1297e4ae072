#include "launcher/run/rulesets.h"

#include <fcntl.h>
#include <linux/landlock.h>

#include "base/confine.h"
#include "base/text.h"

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

static int allow_view(struct ruleset *ruleset, const struct view *view)
{
	int err = 0;

	for (size_t i = 0; i < view->count && err == 0; i++) {
		const struct view_part *part = &view->parts[i];

		if (part->kind == VIEW_SYSTEM && view->image)
			continue;
		if (part->kind >= VIEW_KERNEL_LINK ||
		    (part->kind == VIEW_KERNEL_FILE && text_starts(part->path, "/proc/")))
			continue;
		if (part->kind != VIEW_EMPTY && part->kind != VIEW_LINK && part->kind != VIEW_FILE)
			err = allow_path(
				ruleset, part->kind == VIEW_HOME ? part->source : part->path,
				part->kind == VIEW_KERNEL_FILE && text_starts(part->path, "/dev/"));
	}
	if (err == 0 && view->image)
		err = allow_path(ruleset, view->image, false);
	return err < 0 ? err : allow_path(ruleset, "/proc", false);
}

int rulesets_create(struct sandbox_plan *plan)
{
	struct ruleset supervisors = {HOST_FD_NONE, 0};
	struct ruleset guests = {HOST_FD_NONE, 0};
	int err = 0;

	plan->landlock_abi = confine_landlock_abi();
	if (plan->landlock_abi > 0)
		err = confine_create_ruleset(plan->landlock_abi, false, &guests)
			      ?: confine_create_ruleset(plan->landlock_abi, false, &supervisors)
			      ?: allow_view(&supervisors, &plan->view)
			      ?: confine_allow(&supervisors, plan->scratch, USE_SCRATCH);
	if (err == 0 && plan->landlock_abi > 0 && host_fd_valid(plan->frozen))
		err = confine_allow(&supervisors, plan->frozen, LANDLOCK_ACCESS_FS_READ_FILE);
	plan->supervisor_ruleset = supervisors.fd;
	plan->guest_ruleset = guests.fd;
	return err;
}
