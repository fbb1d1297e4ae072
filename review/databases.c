#include "review/databases.h"

#include <string.h>

#include "layer/sqlite.h"
#include "review/content.h"

static bool is_main_file(struct review *review, const struct layer_node *node)
{
	return node && sqlite_is_backed_by(review->merged.layer->scratch, node->state.backing);
}

/* Its size, a number of pages, spares most files from being opened. */
static bool has_main_file(struct review *review, const struct delta *delta)
{
	return delta->guest.size > 0 && delta->guest.size % 512 == 0 &&
	       is_main_file(review, delta->guest.node);
}

/* Returns SQLITE_SIDES for a file that is none. */
static enum sqlite_side side_of(struct review *review, const struct delta *delta)
{
	char stem[NAME_MAX + 1];
	const enum sqlite_side side = sqlite_parse_name(delta->name, stem);
	const struct layer_entry *main_file =
		side < SQLITE_SIDES && !S_ISDIR(delta->guest.mode) && !S_ISDIR(delta->host.mode)
			? layer_entry(review->merged.layer, delta->parent->guest.node, stem)
			: NULL;

	return main_file && is_main_file(review, main_file->node) ? side : SQLITE_SIDES;
}

bool database_includes(struct review *review, const struct delta *delta)
{
	return side_of(review, delta) < SQLITE_SHM || has_main_file(review, delta);
}

bool database_is_litter(struct review *review, const struct delta *delta)
{
	const enum sqlite_side side = side_of(review, delta);

	return side == SQLITE_SHM || (side < SQLITE_SIDES && delta->guest.size == 0 &&
				      (!delta->baseline || delta->baseline->size == 0));
}

/* `delta` is NULL if the guest has no such file. */
static bool hosts_differs(struct review *review, const char *path, const struct delta *delta)
{
	struct statx status;

	if (!delta || delta->guest.size == 0)
		return walker_stat(&review->merged.walker, path, &status) < 0 ||
		       status.stx_size > 0;

	const struct merged_file host = delta_host_side(delta);

	return !content_equal(&review->merged, &host, &delta->guest);
}

static void settle(struct review *review, struct delta *main_file)
{
	struct delta *files[] = {NULL, NULL, main_file};
	bool is_changed = main_file->differs;
	bool is_mixed = !is_changed && hosts_differs(review, main_file->path, main_file);

	for (enum sqlite_side i = 0; i < SQLITE_SHM; i++) {
		scoped_free char *path = text_format("%s%s", main_file->path, sqlite_suffix(i));

		if (strlen(main_file->name) + strlen(sqlite_suffix(i)) > NAME_MAX)
			continue;
		files[i] = delta_find(review, path);
		if (files[i] && files[i]->differs)
			is_changed = true;
		else
			is_mixed |= hosts_differs(review, path, files[i]);
	}
	for (size_t i = 0; i < ARRAY_LENGTH(files) && is_changed; i++) {
		if (files[i] && !files[i]->differs)
			files[i]->held = files[i]->guest.node;
		else if (files[i] && is_mixed)
			files[i]->refusal =
				"the host has changed another file of this database; close "
				"the database on both sides, or take it with 'cordon export'";
	}
}

void databases_settle(struct review *review)
{
	for_each_delta(delta, review) {
		if (has_main_file(review, delta))
			settle(review, delta);
	}
}

/* An unchanged file is held, so it can part from the others only by being dropped. */
static bool is_parted(const struct delta *left, const struct delta *right)
{
	return left->differs && left->fate == FATE_KEEP &&
	       (right->fate == FATE_DROP || (right->differs && right->fate == FATE_APPLY));
}

int databases_check_fates(struct review *review)
{
	for_each_delta(delta, review) {
		for (enum sqlite_side i = 0; i < SQLITE_SHM && has_main_file(review, delta); i++) {
			scoped_free char *path = text_format("%s%s", delta->path, sqlite_suffix(i));
			const struct delta *side = delta_find(review, path);

			if (side && (is_parted(delta, side) || is_parted(side, delta)))
				return problem_set(review->problem, -EINVAL,
						   "the files of a database go together; name both "
						   "'%s' and '%s'%s",
						   delta->label, side->label,
						   delta->ignored || side->ignored
							   ? ", with --include-ignored for apply"
							   : "");
		}
	}
	return 0;
}
