/* Decides what becomes of each file that both sides have changed. What it leaves stays a conflict.
 */
#include <string.h>

#include "base/path.h"
#include "base/scoped.h"
#include "review/base.h"
#include "review/databases.h"
#include "review/metacopies.h"
#include "review/renames.h"
#include "review/sync.h"

/* The three versions of a file, whose names differ if one side has renamed it. */
struct meeting {
	struct delta *source; /* has the base */
	struct delta *guest;
	const char *host;
	const char *result;
};

static bool read_hosts(struct review *review, const char *path, struct file_version *out)
{
	const struct merged_file root = {.mode = S_IFDIR, .host = "/"};
	scoped_merged_file file = {0};

	return merged_below(&review->merged, &root, path, &file) == 0 &&
	       file_version_read(review, &file, out);
}

static bool is_taken(const struct sync *sync, const char *path)
{
	vector_for_each(put, &sync->puts) {
		if (text_equal(put->path, path))
			return true;
	}
	return false;
}

static void report(struct sync *sync, const struct meeting *meeting, bool has_markers)
{
	const char *label = path_relative(meeting->result, sync->review->sandbox->info.target);

	if (!has_markers || !text_list_has(&sync->marked, label))
		text_list_add(has_markers ? &sync->marked : &sync->merged, text_copy(label));
	if (!text_equal(meeting->host, meeting->source->path))
		text_list_add(&sync->notes, text_format("the host has renamed %s, so the sandbox's "
							"change to it is in %s",
							meeting->source->label, label));
}

/* A program that is writing to the file would go on writing to the old one. */
static int merge(struct sync *sync, const struct meeting *meeting, const struct file_version *base)
{
	struct review *review = sync->review;
	struct delta *source = meeting->source;
	scoped_file_version guest = {0};
	scoped_file_version host = {0};
	scoped_file_version result = {0};
	const struct file_version none = {0};
	struct sync_put *put;

	if (base_is_open(review, meeting->guest->guest.node, true)) {
		text_list_add(
			&sync->hindrances,
			text_format("%s cannot be merged while a program in the sandbox has it "
				    "open for writing",
				    meeting->guest->label));
		return 0;
	}
	if (!file_version_read(review, &meeting->guest->guest, &guest) ||
	    !read_hosts(review, meeting->host, &host))
		return 0;

	const enum merge_outcome outcome = file_merge(base, &guest, &host, &result);
	const bool is_hosts_name = text_equal(meeting->result, meeting->host);

	if (outcome == MERGE_IMPOSSIBLE || (outcome == MERGE_OVERLAPS && !sync->leaves_markers))
		return 0;

	const int err =
		sync_add_put(sync, meeting->result, &result, is_hosts_name ? &host : &none, &put);

	if (meeting->host == meeting->guest->path)
		put->host = meeting->guest->host;
	put->has_markers =
		outcome == MERGE_OVERLAPS || (source->baseline && source->baseline->has_markers);
	report(sync, meeting, outcome == MERGE_OVERLAPS);
	delta_follow_host(meeting->guest);
	if (is_hosts_name || err < 0)
		return err;
	put->renamed_from = text_copy(source->path);
	/* The removal of the old name now covers the host's present version. */
	source->host_changed = false;
	source->baseline->content = 0;
	source->baseline->has_digest = false;
	return 0;
}

/* The guest has removed a directory, or moved it, and the host's new file keeps it alive. */
static void keep_hosts_new_file(struct delta *delta)
{
	for (const struct delta *above = delta->parent; above; above = above->parent) {
		if (above->guest.mode && !S_ISDIR(above->guest.mode))
			return;
	}
	delta_follow_host(delta);
}

/* The guest has only renamed the file, and the host has put another in its place. */
static bool follow_replacement(struct sync *sync, struct delta *source)
{
	struct delta *to = source->to;

	if (!to || !merged_is_lost(&to->guest) || source->guest.mode ||
	    !S_ISREG(source->host.mode) || delta_is_withheld(source))
		return false;
	metacopy_bind(sync->review, to->guest.node, source->path);
	source->host_changed = false;
	source->baseline->content = 0;
	source->baseline->has_digest = false;
	text_list_add(&sync->merged, text_copy(to->label));
	return true;
}

static int plan_file(struct sync *sync, struct rename_finder *finder, struct delta *delta)
{
	struct meeting meeting = {delta, delta, delta->path, delta->path};
	scoped_file_version base = {0};

	if (!delta->baseline && !delta->guest.mode)
		keep_hosts_new_file(delta);
	if (delta->baseline && follow_replacement(sync, delta))
		return 0;
	if (delta->fate == FATE_DROP || delta->refusal || delta_is_withheld(delta) ||
	    (base_is_kept(delta) && !file_version_read(sync->review, &delta->base, &base)))
		return 0;
	/* With no base to go by, every difference is an overlap. */
	if (delta->baseline && !base.mode && !sync->leaves_markers)
		return 0;
	if (!delta->guest.mode && base.mode) {
		meeting.guest = renames_find_guests(finder, delta, &base);
		meeting.result = meeting.guest ? meeting.guest->path : NULL;
	} else if (!delta->host.mode && delta->baseline && base.mode) {
		meeting.result = meeting.host = renames_find_hosts(finder, delta, &base);
	}
	if (!meeting.result || (meeting.result != delta->path && is_taken(sync, meeting.result)))
		return 0;
	return merge(sync, &meeting, &base);
}

int sync_plan_files(struct sync *sync)
{
	scoped_rename_finder finder = {.review = sync->review};

	for_each_delta(delta, sync->review) {
		const int err = sync_concerns(sync, delta) && delta->fate == FATE_KEEP
					? plan_file(sync, &finder, delta)
					: 0;

		if (err < 0)
			return err;
		/* A copy that is only being read gives way to the host's newer file. */
		if (delta->held && !delta->differs && base_is_guests(sync->review, delta) &&
		    !base_is_open(sync->review, delta->held, true) &&
		    !database_includes(sync->review, delta))
			delta_follow_host(delta);
	}
	return 0;
}
