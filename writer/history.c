#include "writer/history.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "base/directory.h"
#include "base/path.h"
#include "cli/say.h"
#include "state/undo_history.h"
#include "writer/copy.h"
#include "writer/identity.h"
#include "writer/plan_file.h"
#include "writer/saved.h"

#define SECOND UINT64_C(1000000000)
#define LONGEST_KEPT (SECOND * 14 * 24 * 60 * 60)
#define MOST_BYTES (UINT64_C(1) << 30)

enum {
	MOST_ENTRIES = 1000
};

static int open_history(const struct project *project, struct host_fd *out)
{
	scoped_fd state = HOST_FD_NONE;
	int err = host_fd_open(project->site.state_path, O_RDONLY | O_DIRECTORY, &state);

	if (err < 0 || directory_open(state, STATE_UNDO, out) == 0)
		return err;
	err = directory_make(state, STATE_UNDO, out);
	return err < 0 ? err : (int)checked(fsync(state.raw));
}

/* With these, `undo` can make the sandbox again. Each is only ever replaced, so a link will do. */
static int keep_info(const struct project *project, struct host_fd apply)
{
	scoped_walker walker = WALKER_NONE;
	scoped_list names = {0};
	int err = directory_list(project->sandbox, &names);

	for (size_t i = 0; i < names.count && err == 0; i++) {
		const char *name = names.items[i];
		scoped_free char *path = path_join(project->site.sandbox_path, name);

		if (text_starts(name, "info") && !text_equal(name, "info.mount") &&
		    linkat(project->sandbox.raw, name, apply.raw, name, 0) < 0)
			err = copy_exactly(&walker, path, (struct path_at){apply, name}, true);
	}
	return err;
}

int history_reserve(const struct project *project, struct host_fd apply)
{
	scoped_fd history = HOST_FD_NONE;
	const int err = open_history(project, &history);

	return err < 0 ? err : keep_info(project, apply);
}

static uint64_t bytes_in(const char *path)
{
	scoped_fd directory = HOST_FD_NONE;
	scoped_list names = {0};
	uint64_t bytes = 0;

	if (host_fd_open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW, &directory) == 0)
		directory_list(directory, &names);
	for (size_t i = 0; i < names.count; i++) {
		struct statx status;

		if (stat_name(directory, names.items[i], &status) == 0)
			bytes += status.stx_blocks * 512;
	}
	return bytes;
}

static int remove_path(const char *path)
{
	scoped_walker walker = WALKER_NONE;
	struct path_at at;
	const int err = walker_find(&walker, path, &at);

	return err < 0 ? err : directory_remove(at.directory, at.name);
}

/* Without its plan, an entry is only litter, which the next pruning removes. */
static int remove_entry(const char *entry)
{
	scoped_free char *plan = path_join(entry, UNDO_PLAN);
	scoped_fd directory = HOST_FD_NONE;
	int err = remove_path(plan);

	if (err == 0)
		err = host_fd_open(entry, O_RDONLY | O_DIRECTORY, &directory);
	if (err == 0)
		err = (int)checked(fsync(directory.raw));
	if (err == 0)
		remove_path(entry);
	return is_missing(err) ? 0 : err;
}

static bool has_other_name(struct path_at at)
{
	struct statx status;

	return stat_name(at.directory, at.name, &status) == 0 && S_ISREG(status.stx_mode) &&
	       status.stx_nlink > 1;
}

static bool is_needed(struct path_at at)
{
	return !has_other_name(at) && is_open_for_writing(at);
}

/* What stays in the project goes only file by file, and never while it is being written. */
static void remove_kept(const struct plan *plan)
{
	for (size_t i = 0; i < plan->stages.count; i++) {
		scoped_free char *kept = undo_kept_directory(plan->stages.items[i]);
		scoped_walker walker = WALKER_NONE;
		scoped_fd directory = HOST_FD_NONE;
		scoped_list names = {0};
		size_t left = 0;

		if (walker_open_directory(&walker, kept, &directory) < 0 ||
		    directory_list(directory, &names) < 0)
			continue;
		for (size_t n = 0; n < names.count; n++) {
			const struct path_at at = {directory, names.items[n]};

			if (!text_equal(at.name, ".gitignore"))
				left += is_needed(at) ||
					(unlinkat(directory.raw, at.name, 0) < 0 &&
					 unlinkat(directory.raw, at.name, AT_REMOVEDIR) < 0);
		}
		if (left == 0)
			remove_path(kept);
	}
}

int history_remove(const char *entry)
{
	scoped_plan plan = {0};

	if (undo_history_read(entry, &plan) == 0)
		remove_kept(&plan);
	return remove_entry(entry);
}

/* Returns false if the file must stay where it is. */
static bool rescue_late_write(const struct project *project, const struct plan *plan,
			      const struct step *step, const char *path)
{
	scoped_walker walker = WALKER_NONE;
	struct path_at at;

	if (walker_find(&walker, path, &at) < 0 || has_other_name(at))
		return true;
	if (is_open_for_writing(at))
		return false;

	const struct identity now = identity_at(at);

	if (!S_ISREG(now.mode) || step->old_value ||
	    (now.size == step->expected.size && !later_time(now.mtime, step->expected.mtime)))
		return true;

	scoped_free char *saved = saved_directory(project->site.state_path, plan->sandbox);
	const char *label = path_relative(
		step->path, path_below(step->path, plan->target) ? plan->target : "/");

	if (saved_copy(saved, path, label) < 0 || saved_sync(saved) < 0)
		return false;
	say("the host wrote to '%s' as an earlier apply replaced it; that version is now in %s",
	    step->path, saved);
	return true;
}

static void expire(const struct project *project, const char *entry)
{
	scoped_plan plan = {0};

	if (undo_history_read(entry, &plan) < 0)
		plan_free(&plan);
	for_each_step(step, &plan) {
		scoped_free char *old = undo_history_find(entry, &plan, step, VERSION_OLD);

		if (old && !rescue_late_write(project, &plan, step, old))
			return;
	}
	remove_kept(&plan);
	remove_entry(entry);
}

/* The oldest go first, so that no project's history has a gap. */
static void prune(const struct project *project, uint64_t now)
{
	scoped_list entries = {0};
	uint64_t bytes = 0;

	undo_history_list(project->site.state_path, &entries);
	for (size_t i = 0; i < entries.count; i++) {
		const struct undo_name name = undo_name_parse(entries.items[i]);

		bytes += name.bytes;
		if (i > 0 &&
		    (bytes > MOST_BYTES || i >= MOST_ENTRIES || name.time + LONGEST_KEPT < now))
			expire(project, entries.items[i]);
	}
}

/* The order holds even if the clock has been set back. */
static struct undo_name name_entry(const struct project *project, const struct plan *plan,
				   uint64_t now)
{
	scoped_free char *apply = path_join(project->site.sandbox_path, APPLY_DIRECTORY);
	struct undo_name name = {now, bytes_in(apply)};
	scoped_list entries = {0};

	undo_history_list(project->site.state_path, &entries);
	if (entries.count > 0)
		name.time = MAX(now, undo_name_parse(entries.items[0]).time + 1);
	for (size_t i = 0; i < plan->stages.count; i++) {
		scoped_free char *kept = undo_kept_directory(plan->stages.items[i]);

		name.bytes += bytes_in(kept);
	}
	return name;
}

int history_add(const struct project *project, const struct plan *plan)
{
	scoped_fd history = HOST_FD_NONE;
	struct timespec time;

	clock_gettime(CLOCK_REALTIME, &time);

	const uint64_t now = (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
	scoped_free char *name = undo_name_format(name_entry(project, plan, now));
	const int err = open_history(project, &history);

	if (err < 0)
		return err;
	if (renameat(project->sandbox.raw, APPLY_DIRECTORY, history.raw, name) < 0)
		return last_error();
	/* If this fails, a power cut can only have the last phase repeated. */
	if (fsync(history.raw) == 0)
		prune(project, now);
	return 0;
}
