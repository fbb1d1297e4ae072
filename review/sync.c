#include "review/sync.h"

#include <errno.h>

#include "base/path.h"
#include "base/scoped.h"
#include "base/stat.h"
#include "layer/edit.h"
#include "review/edit.h"
#include "review/file_merge.h"
#include "review/remainder.h"

bool sync_concerns(const struct sync *sync, const struct delta *delta)
{
	return delta->conflict && delta->host_changed && !delta_is_implied(delta) && !delta->role &&
	       !delta->is_doubtful && (!delta->ignored || sync->includes_ignored);
}

static int keep_bytes(struct review *review, const struct file_version *version,
		      struct merged_file *out)
{
	*out = (struct merged_file){.mode = version->mode, .size = version->size};
	return version->mode ? layer_add_bytes(review->merged.layer, version->bytes, version->size,
					       &out->backing)
			     : 0;
}

int sync_add_put(struct sync *sync, const char *path, const struct file_version *file,
		 const struct file_version *base, struct sync_put **out)
{
	if (!vector_push(&sync->puts, (struct sync_put){.path = text_copy(path)}))
		must_have(NULL);
	*out = &sync->puts.items[sync->puts.count - 1];

	int err = keep_bytes(sync->review, file, &(*out)->file);

	if (err == 0)
		err = keep_bytes(sync->review, base, &(*out)->base);
	return err < 0 ? review_fail(sync->review, err, "keep the merged", path) : 0;
}

static int put_file(struct review *review, const struct sync_put *put)
{
	const int err = edit_put(review, put->path, &put->file, &put->base);
	struct layer_entry *entry = edit_find(review, put->path);

	if (err < 0)
		return review_fail(review, err, "keep the merged", put->path);
	/* Else the supervisor would take the host's file for a later version than the base. */
	if (put->host.mode && entry->baseline) {
		entry->baseline->inode = put->host.inode;
		entry->baseline->mtime = put->host.mtime;
		entry->baseline->ctime = put->host.ctime;
	}
	if (put->has_markers && entry->baseline)
		entry->baseline->has_markers = true;
	if (put->renamed_from)
		entry->node->origin = layer_add_path(review->merged.layer, put->renamed_from);
	return 0;
}

static int replace_snapshot(struct review *review, const struct sync_repository *repository)
{
	int err = 0;

	edit_drop_git_snapshot(review, repository->path);
	if (repository->state.count > 0 &&
	    (err = edit_take_git_snapshot(review, repository->path)) < 0)
		return review_fail(review, err, "read", repository->path);

	if (sync_git_state(review, repository->path) != repository->hosts_state)
		return problem_set(
			review->problem, -EAGAIN,
			"Git changed '%s' on the host meanwhile; nothing was changed, so "
			"try again",
			repository->path);
	err = edit_put_git_files(review, repository->path, &repository->objects);
	if (err == 0)
		err = edit_put_git_files(review, repository->path, &repository->state);
	for (size_t i = 0; i < repository->merging.count && err == 0; i++) {
		scoped_free char *path =
			text_format("%s/%sHEAD", repository->path, repository->merging.items[i]);
		struct layer_entry *head = edit_find(review, path);

		if (head && head->baseline)
			head->baseline->has_markers = true;
	}
	return err;
}

int sync_layer(struct sync *sync)
{
	struct review *review = sync->review;

	for_each_delta(delta, review)
		delta->fate = FATE_KEEP;

	int err = sync_plan_git(sync);

	if (err == 0)
		err = sync_plan_files(sync);
	if (err == 0)
		err = remainder_build(review);
	for (size_t i = 0; i < sync->puts.count && err == 0; i++)
		err = put_file(review, &sync->puts.items[i]);
	for (size_t i = 0; i < sync->repositories.count && err == 0; i++)
		err = replace_snapshot(review, &sync->repositories.items[i]);
	return err < 0 ? err : review_compare_again(review);
}

void sync_free(struct sync *sync)
{
	vector_for_each(put, &sync->puts) {
		free(put->path);
		free(put->renamed_from);
	}
	vector_for_each(repository, &sync->repositories) {
		free(repository->path);
		text_list_free(&repository->merging);
		git_files_free(&repository->objects);
		git_files_free(&repository->state);
	}
	vector_clear(&sync->puts);
	vector_clear(&sync->repositories);
	text_list_free(&sync->merges);
	text_list_free(&sync->merged);
	text_list_free(&sync->marked);
	text_list_free(&sync->notes);
	text_list_free(&sync->hindrances);
	text_list_free(&sync->git_obstacles);
}
