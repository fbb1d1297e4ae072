#include "writer/plan_file.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "state/undo_history.h"

#define DRAFT_NAME "draft"

static const char *const phase_names[PHASES] = {"staging", "removing",	"placing",
						UNDO_PLAN, "recalling", "restoring"};

static int rename_plan(struct host_fd apply, const char *from, const char *to)
{
	return (int)checked(renameat(apply.raw, from, apply.raw, to));
}

int plan_store(const struct plan *plan, struct host_fd apply)
{
	scoped_writer out = {0};
	scoped_fd file = HOST_FD_NONE;

	apply_plan_encode(plan, &out);

	int err = out.failed
			  ? -ENOMEM
			  : host_fd_open_at(apply, DRAFT_NAME, O_WRONLY | O_CREAT | O_EXCL, &file);

	if (err == 0)
		err = host_fd_write_all(file, out.data, out.size);
	if (err == 0)
		err = (int)checked(fdatasync(file.raw));
	if (err == 0)
		err = rename_plan(apply, DRAFT_NAME, phase_names[PHASE_STAGING]);
	return err < 0 ? err : (int)checked(fsync(apply.raw));
}

int plan_enter(struct host_fd apply, enum phase *phase, enum phase next)
{
	int err = rename_plan(apply, phase_names[*phase], phase_names[next]);

	if (err < 0)
		return err;
	*phase = next;
	return (int)checked(fsync(apply.raw));
}

int plan_load(struct host_fd apply, struct plan *out, enum phase *phase)
{
	for (*phase = 0; *phase < PHASES; ++*phase) {
		const int err = plan_read(apply, phase_names[*phase], out);

		if (err != -ENOENT)
			return err;
	}
	return -ENOENT;
}
