/*
 * A directory that a guest made hides whatever is below. If an earlier run made ~/.cargo, that
 * would silently cancel a new `--allow-read ~/.cargo/bin`. So outside the project, such a directory
 * on the way to a part becomes a set of changes to the view's own.
 */
#include "launcher/setup/resume.h"

#include <string.h>

#include "base/directory.h"
#include "layer/edit.h"
#include "layer/frozen_place.h"
#include "layer/layer.h"
#include "layer/prepare.h"
#include "layer/recovery.h"
#include "layer/save.h"
#include "state/damage.h"

static bool is_guests_directory(const struct layer_entry *entry)
{
	const struct layer_node *node = entry->node;

	return entry->changed && !entry->anchor && node && node->is_directory && !node->origin;
}

static void make_transparent(struct layer *layer, struct layer_entry *entry)
{
	struct layer_node *made = entry->node;
	struct layer_node *anchor = layer_add_anchor(layer, entry);

	for_each_layer_entry(child, made) {
		struct layer_node *node = child->node;

		if (!child->changed || !node)
			continue;
		layer_restore_name(child);
		layer_change_name(layer_add_entry(layer, anchor, child->name), node, true);
	}
	layer_restore_name(entry);
}

/* Returns whether it changed anything. */
static bool open_way(struct layer *layer, const char *path)
{
	scoped_free char *names = text_copy(path + 1);
	struct layer_node *directory = layer->root;
	bool changed = false;

	for (char *rest = names; rest && directory;) {
		struct layer_entry *entry = layer_entry(layer, directory, strsep(&rest, "/"));

		if (entry && is_guests_directory(entry)) {
			make_transparent(layer, entry);
			changed = true;
		}
		directory = entry && !entry->changed ? entry->anchor : NULL;
	}
	return changed;
}

static bool was_reviewed(const struct info *info, const char *path)
{
	return (info->target && path_within(path, info->target)) ||
	       (info->repository && path_within(path, info->repository));
}

/* Backing files can reach the disk before the journal's first frame. */
static int start_afresh(struct host_fd sandbox)
{
	if (recovery_interruption(sandbox) != INTERRUPTION_POSSIBLE)
		return 0;

	int err = directory_remove(sandbox, SCRATCH_DIRECTORY);

	return err < 0 ? err : directory_remove(sandbox, JOURNAL_NAME);
}

/* A run can go on without a lost file. What a damaged journal has left is for review first. */
static int open_whole(struct sandbox *sandbox, struct layer **out)
{
	scoped_damage damage = {0};
	int err = damage_open_layer(sandbox, out, &damage);

	if (err < 0 || !damage.is_unrepaired)
		return err;
	if (damage.journal_is_unrepaired)
		return -EBADMSG;
	damage_say(sandbox, &damage);
	layer_close(out);
	err = damage_repair(sandbox);
	return err < 0 ? err : layer_open(sandbox->directory, out);
}

static bool lacks_content(const struct layer *layer)
{
	struct statx status;

	for_each_layer_node(node, layer) {
		if (node->names > 0 && state_has_own_content(node->state) &&
		    scratch_stat(layer->scratch, scratch_content(node->state.backing), &status) < 0)
			return true;
	}
	return false;
}

/* Returns whether it changed anything. */
static bool open_ways(struct layer *layer, const struct text_list *paths)
{
	bool changed = false;

	for (size_t i = 0; i < paths->count; i++)
		changed |= open_way(layer, paths->items[i]);
	return changed;
}

/* Returns false if the frozen layer must be read for it. Else this costs the same whatever that
 * holds. */
static bool prepare_frozen(struct host_fd sandbox, const struct text_list *paths,
			   const char *target)
{
	scoped_layer layer = NULL;

	return frozen_below(sandbox).slots > 0 && layer_open_live(sandbox, paths, &layer) == 0 &&
	       !layer->is_recovered && !lacks_content(layer) && !open_ways(layer, paths) &&
	       layer_prepare_run(layer, sandbox, target) == 0;
}

int resume_layer(struct sandbox *sandbox, const struct layout *layout)
{
	scoped_layer layer = NULL;
	scoped_list paths = {0};
	const char *target = layout->target ? layout->target : "";

	for (size_t i = 0; i < layout->count; i++) {
		const struct view_part *part = &layout->parts[i];

		if (part->kind != VIEW_LINK && !was_reviewed(&sandbox->info, part->path))
			text_list_add(&paths, text_copy(part->path));
	}
	if (prepare_frozen(sandbox->directory, &paths, target))
		return 0;

	int err = open_whole(sandbox, &layer);

	if (err < 0)
		return err;
	if (!layer->target)
		err = start_afresh(sandbox->directory);
	else if (open_ways(layer, &paths) || layer->is_recovered || layer->is_outdated)
		err = layer_save(layer, sandbox->directory);
	return err < 0 ? err : layer_prepare_run(layer, sandbox->directory, target);
}
