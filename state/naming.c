#include "state/naming.h"

#include <string.h>
#include <sys/file.h>

#include "base/directory.h"
#include "cli/name.h"
#include "state/catalog.h"
#include "state/review_client.h"

int naming_await_turn(const struct state *state, struct host_fd *turn)
{
	int err = directory_open(state->directory, ".", turn);

	return err < 0 ? err : (int)checked(flock(turn->raw, LOCK_EX));
}

int naming_lock_existing(const struct state *state, const char *name, struct sandbox *out)
{
	int err = sandbox_open(state, true, name, out);

	if (err == 0)
		err = sandbox_lock(out, true);
	if (err == 0)
		err = catalog_remove_leftover(state, out);
	if (err < 0 && err != -ENOENT)
		return err;
	err = sandbox_open(state, false, name, out);
	if (err == 0)
		err = sandbox_lock(out, true);
	if (err < 0)
		return err;
	if (!sandbox_is_unused(out))
		return review_recover(out);
	err = sandbox_remove(out);
	return err < 0 ? err : -ENOENT;
}

int naming_refuse_creation(const struct state *state, int err, struct problem *problem)
{
	return problem_set(problem, err,
			   "cannot make a sandbox in '%s': %s; set CORDON_STATE_DIR to a writable "
			   "directory with free space",
			   state->path, strerror(-err));
}

static int refuse_taken(const char *name, struct problem *problem)
{
	return problem_set(problem, -EEXIST,
			   "there is a sandbox %s already; choose another name, or remove that one "
			   "with 'cordon discard %s'",
			   name, name);
}

int naming_check_free(const struct state *state, const char *name, struct problem *problem)
{
	scoped_sandbox sandbox = SANDBOX_NONE;

	if (!name_is_valid(name))
		return problem_set(problem, -EINVAL, "'%s' is not a name; use " NAME_RULE, name);
	return catalog_peek(state, name, &sandbox) == 0 ? refuse_taken(name, problem) : 0;
}

int naming_reserve(const struct state *state, const char *name, struct host_fd *turn,
		   struct problem *problem)
{
	scoped_sandbox existing = SANDBOX_NONE;
	int err = naming_await_turn(state, turn);

	if (err == 0)
		err = naming_lock_existing(state, name, &existing);
	if (err == 0 || err == -EBUSY || err == -EAGAIN || err == -ECANCELED)
		return refuse_taken(name, problem);
	return err == -ENOENT ? 0 : naming_refuse_creation(state, err, problem);
}
