/* Finds the repositories that a sync concerns, and settles their logs and objects. */
#include <errno.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/path.h"
#include "base/scoped.h"
#include "base/stat.h"
#include "review/base.h"
#include "review/content.h"
#include "review/file_merge.h"
#include "review/stash.h"
#include "review/sync_state.h"
#include "state/worktree.h"

/* Both have added lines to the log. The host's come first, so that `apply` only has to append. */
static int merge_log(struct sync *sync, struct delta *log)
{
	struct review *review = sync->review;
	const struct merged_file on_host = delta_host_side(log);
	scoped_file_version host = {0};
	scoped_file_version guest = {0};
	scoped_writer joined = {0};
	struct sync_put *put;

	if (!log->host_changed || !S_ISREG(log->guest.mode) ||
	    (log->base.mode &&
	     !(base_is_kept(log) && content_extends(&review->merged, &log->guest, &log->base))) ||
	    !file_version_read(review, &on_host, &host) ||
	    !file_version_read(review, &log->guest, &guest) || guest.size < log->base.size)
		return 0;
	wire_put_raw(&joined, host.bytes, host.size);
	wire_put_raw(&joined, guest.bytes + log->base.size, guest.size - log->base.size);
	return joined.failed ? -ENOMEM
			     : sync_add_put(sync, log->path,
					    &(struct file_version){(char *)joined.data, joined.size,
								   host.mode},
					    &host, &put);
}

/* The host's new refs may need any of its objects, also those that a guest has repacked. */
static int settle_other_files(struct sync *sync, const struct delta *repository, bool joins_stash)
{
	for_each_delta_below(delta, sync->review, repository) {
		if (delta->role == ROLE_OBJECT && !delta->guest.mode) {
			delta->guest.mode = S_ISDIR(delta->host.mode) ? delta->host.mode : 0;
			delta->fate = FATE_DROP;
		}

		if (joins_stash &&
		    text_equal(path_relative(delta->path, repository->path), STASH_LOG)) {
			delta->fate = FATE_DROP;
			continue;
		}

		const int err =
			delta->role == ROLE_LOG && delta->differs ? merge_log(sync, delta) : 0;

		if (err < 0)
			return err;
	}
	return 0;
}

static bool was_shown(const struct review *review, const char *directory)
{
	const struct text_list *shown = &review->sandbox->info.shown;
	scoped_free char *real = realpath(directory, NULL);

	for (size_t i = 0; real && i < shown->count; i++) {
		if (path_within(real, shown->items[i]))
			return true;
	}
	return !real || review_covers(review, real);
}

/* A merged file would tell the guest what the host's objects hold. */
static bool has_denied_objects(const struct review *review, const struct delta *repository)
{
	scoped_free char *loose = path_join(repository->path, "objects/00/0");
	scoped_free char *packed = path_join(repository->path, "objects/pack/pack-0.pack");
	scoped_list alternates = {0};

	worktree_list_alternates(repository->path, &alternates);
	for (size_t i = 0; i < alternates.count; i++) {
		if (!was_shown(review, alternates.items[i]))
			return true;
	}
	return deny_rules_match(&review->merged.deny_rules, loose) ||
	       deny_rules_match(&review->merged.deny_rules, packed);
}

static int plan_repository(struct sync *sync, struct delta *repository)
{
	struct review *review = sync->review;
	scoped_free char *workspace = path_join(review->workspace, "sync.XXXXXX");
	scoped_objects objects = {0};
	struct sync_repository result = {.hosts_state = sync_git_state(review, repository->path)};

	if (!mkdtemp(workspace))
		return review_fail(review, last_error(), "make", workspace);

	int outcome = objects_borrow(review, repository, workspace, &objects);

	if (outcome == 0)
		outcome = sync_plan_state(sync, repository, &objects, &result);
	if (outcome == 0)
		outcome = settle_other_files(sync, repository, result.joins_stash);
	if (outcome != 0) {
		text_list_free(&result.merging);
		git_files_free(&result.objects);
		git_files_free(&result.state);
		return outcome < 0 ? outcome : 0;
	}
	result.path = text_copy(repository->path);
	return vector_push(&sync->repositories, result) ? 0 : -ENOMEM;
}

static bool is_linked_worktrees(const struct delta *git_dir)
{
	return git_dir->parent && git_dir->parent->repository &&
	       text_equal(git_dir->parent->name, "worktrees");
}

int sync_plan_git(struct sync *sync)
{
	for_each_delta(delta, sync->review) {
		if (delta->repository != delta || !S_ISDIR(delta->host.mode) ||
		    !delta->guest.host || !text_equal(delta->guest.host, delta->path) ||
		    is_linked_worktrees(delta) || has_denied_objects(sync->review, delta))
			continue;

		const int err = plan_repository(sync, delta);

		if (err < 0)
			return err;
	}
	return 0;
}

static void add_times(struct review *review, const char *git_dir, struct wire_writer *out)
{
	static const char *const names[] = {"HEAD", "index", "logs/HEAD", "reftable/tables.list"};

	for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
		scoped_free char *path = path_join(git_dir, names[i]);
		struct statx status;

		walker_stat(&review->merged.walker, path, &status);
		wire_put_u64(out, status.stx_ino);
		wire_put_u64(out, (uint64_t)ctime_ns(&status));
	}
}

uint64_t sync_git_state(struct review *review, const char *repository)
{
	const char *own = review->sandbox->info.git_dir;
	scoped_writer times = {0};

	add_times(review, repository, &times);
	if (own)
		add_times(review, own, &times);
	return hash_bytes(times.data, times.size, 0);
}
