/*
 * Walks the guest's tree and the host's together. The host's directories are listed only where the
 * guest has removed, replaced or moved them; elsewhere the journal names all that can differ.
 */
#include <string.h>

#include "base/path.h"
#include "policy/withhold/secret_names.h"
#include "review/base.h"
#include "review/case_folding.h"
#include "review/content.h"
#include "review/databases.h"
#include "review/file_merge.h"
#include "review/metacopies.h"
#include "review/review.h"

enum {
	DEEPEST = 512, /* below the directories that stayed in place */
	LIST_BYTES = 1 << 30,
};

/* What is known of the host's directory at the path that the walk has reached. */
struct level {
	struct layer_node *anchor;
	bool replaced; /* the guest does not have its names there any more */
	/* If the guest moved it elsewhere whole: what is older than this went along. */
	struct timespec moved_at;
	unsigned depth;
};

int review_append(struct review *review, struct delta *delta)
{
	if (review->count == review->capacity) {
		review->capacity = 2 * review->capacity + 64;
		review->deltas = must_have(
			reallocarray(review->deltas, review->capacity, sizeof(struct delta *)));
	}
	delta->name = strrchr(delta->path, '/') + 1;
	delta->index = review->count;
	review->deltas[review->count++] = delta;
	delta->end = review->count;
	review->bytes += sizeof(*delta) + 3 * strlen(delta->path);
	if (review->bytes <= LIST_BYTES)
		return 0;
	return problem_set(review->problem, -E2BIG,
			   "sandbox %s has too many changes to list in 1 GiB; take the files that "
			   "you want with 'cordon export'",
			   review->sandbox->name);
}

void review_drop_last(struct review *review)
{
	struct delta *delta = review->deltas[--review->count];

	review->bytes -= sizeof(*delta) + 3 * strlen(delta->path);
	delta_free(delta);
}

static bool stays_in_place(const struct delta *delta)
{
	return delta->guest.host && text_equal(delta->guest.host, delta->path);
}

/* With equal content, it is still a change if the name has joined or left a file's other names. */
static bool changes_links(const struct delta *delta)
{
	const struct layer_node *node = delta->guest.node;

	return node && node->inode != delta->host.inode &&
	       (delta->host_is_shared || node->names > 1) &&
	       baseline_holds(delta->baseline, &delta->host);
}

/* Without a snapshot, no guest has staged anything; see layer/git_state.h. */
static bool is_refreshed_index(const struct delta *delta)
{
	const struct layer_node *git_dir = delta->parent->guest.node;

	return delta->baseline && delta->baseline->is_refresh && git_dir &&
	       !git_dir->state.has_git_snapshot;
}

static bool differs(struct review *review, const struct delta *delta, const struct level *below)
{
	const struct merged_file host = delta_host_side(delta);

	/* Where both sides have made a directory, the host's takes in the guest's files. */
	if (S_ISDIR(host.mode) && S_ISDIR(delta->guest.mode) && !below->replaced &&
	    !stays_in_place(delta))
		return false;
	if (base_is_guests(review, delta) || is_refreshed_index(delta) ||
	    database_is_litter(review, delta))
		return false;
	/* Git puts a file back with the usual mode, and a reflog is not worth stopping for. */
	if (delta->copy == COPY_KEPT && !(host.mode & ~delta->guest.mode) &&
	    !((host.mode ^ delta->guest.mode) & S_IXUSR))
		return false;
	if (delta->copy == COPY_EDITED && secret_is_reflog(delta->path))
		return false;
	if (carried_mode(host.mode) != carried_mode(delta->guest.mode))
		return true;
	return host.mode && !S_ISDIR(host.mode) &&
	       (changes_links(delta) || !content_equal(&review->merged, &host, &delta->guest));
}

/* A time with no fraction may have been cut from any moment of the next two seconds, as on FAT. */
static bool is_surely_before(struct timespec stamp, struct timespec moment)
{
	if (stamp.tv_nsec == 0)
		stamp.tv_sec += 2 - (stamp.tv_sec & 1);
	return later_time(moment, stamp);
}

static const char *find_conflict(const struct delta *delta, const struct level *level)
{
	const struct baseline *then = delta->baseline;
	const struct baseline *now = &delta->host;

	if (S_ISDIR(now->mode) && S_ISDIR(delta->guest.mode))
		return NULL;
	if (!now->mode)
		return then && !S_ISDIR(then->mode) && !S_ISDIR(delta->guest.mode)
			       ? "removed on the host"
			       : NULL;
	if (then && !S_ISDIR(then->mode) && delta->host_changed && !delta->base.backing &&
	    !S_ISDIR(now->mode))
		return "changed on the host; the version that the sandbox began with was not kept";
	if (then)
		return (S_ISDIR(then->mode) ? !S_ISDIR(now->mode) : delta->host_changed)
			       ? "changed on the host"
			       : NULL;
	if (is_surely_before(now->ctime, level->moved_at))
		return NULL;
	return delta->guest.mode ? "made on the host too"
				 : "new on the host, in a directory that the sandbox removed";
}

static struct level level_below(const struct level *level, const struct delta *delta,
				const struct layer_entry *origin)
{
	struct level below = {.anchor = origin ? origin->anchor : NULL};
	bool changed = origin && origin->changed;

	if (stays_in_place(delta))
		return below;
	below.depth = level->depth + 1;
	below.replaced =
		level->replaced || (changed && origin->covers) || !S_ISDIR(delta->guest.mode);
	if (!changed)
		below.moved_at = level->moved_at;
	else if (origin->anchor && origin->baseline && layer_is_moved(origin->anchor))
		below.moved_at = origin->baseline->taken;
	return below;
}

/* The baseline knows whether the guest could read the file as it was then, perhaps by an option. */
static bool is_withheld(struct review *review, const struct delta *delta,
			const struct statx *status)
{
	const struct baseline *then = delta->baseline;

	if (!then || !(then->withheld || baseline_holds(then, &delta->host)))
		return withheld_covers(&review->merged, delta->path, status);
	/* A run looks for distant links only before it reads a file. */
	return then->withheld || deny_rules_match(&review->merged.deny_rules, delta->path) ||
	       (!then->content && !then->has_digest &&
		withheld_covers_by_link(&review->merged, delta->path, status));
}

/* The host has nothing under this spelling, and never had, so a base there means nothing. */
static bool is_respelled(const struct delta *delta)
{
	while (delta && !delta->namesake)
		delta = delta->parent;
	return delta != NULL;
}

/* A stand-in may be another now, since the host's file and the option can have changed. */
static enum copy_state state_of_copy(struct review *review, const struct delta *delta)
{
	const struct merged_file base = withheld_base_copy(&review->merged, delta->baseline);
	const bool is_kept =
		delta->has_stand_in && base.mode
			? S_ISREG(delta->guest.mode) &&
				  content_equal(&review->merged, &base, &delta->guest)
			: withheld_copy_is_kept(&review->merged, delta->path, &delta->guest);

	return is_kept ? COPY_KEPT : COPY_EDITED;
}

static int look_at_host(struct review *review, struct delta *delta,
			const struct layer_entry *origin)
{
	const uint64_t fixed = STATX_ATTR_IMMUTABLE | STATX_ATTR_APPEND | STATX_ATTR_MOUNT_ROOT;
	struct statx status = {0};

	if (is_respelled(delta))
		return 0;

	int err = !delta->parent || S_ISDIR(delta->parent->host.mode)
			  ? walker_stat(&review->merged.walker, delta->path, &status)
			  : 0;

	delta->host = baseline_of(&status);
	delta->host_is_shared = status.stx_nlink > 1;
	if (origin && origin->baseline) {
		delta->baseline = must_have(malloc(sizeof(struct baseline)));
		*delta->baseline = *origin->baseline;
	}
	delta->host.withheld = S_ISREG(status.stx_mode) && is_withheld(review, delta, &status);
	/* `sed -i` puts a file in the place of a link. */
	delta->has_stand_in = (delta->host.withheld ||
			       (S_ISLNK(status.stx_mode) && S_ISREG(delta->guest.mode))) &&
			      withheld_has_stand_in(&review->merged, delta->path);
	if (delta->host.withheld && delta->baseline && delta->baseline->altered)
		delta->copy = state_of_copy(review, delta);
	if (same_file(file_id_of(&status), review->merged.hidden))
		delta->refusal = "it is cordon's state directory";
	else if ((status.stx_attributes & fixed) &&
		 !(S_ISDIR(status.stx_mode) && S_ISDIR(delta->guest.mode)))
		delta->refusal = "it is a mount point, or immutable";
	return err;
}

/* Returns false if the name is to be passed over. */
static bool settle_guest_side(struct review *review, struct delta *delta,
			      const struct layer_entry *origin, const struct level *level)
{
	struct merged_file *guest = &delta->guest;

	if (is_special(guest->mode) && guest->node) {
		if (origin && guest->node->origin == origin)
			return false;
		review->specials++;
		delta->held = sandbox_is_paused(review->sandbox) ? guest->node : NULL;
		merged_free(guest);
	}
	/* Outside the project, the view may have withheld it. */
	if (guest->host && !S_ISDIR(guest->mode) && !review_covers(review, guest->host))
		guest->withheld = true;
	/* A directory of the view's own, such as a home inside the target, is no part of it. */
	if (guest->node && guest->node->is_directory && guest->node->origin && !guest->host)
		return false;
	if (text_equal(delta->path, review->sandbox->info.target))
		return false; /* inside its own repository */
	return guest->mode || delta->held || level->replaced || (origin && origin->covers);
}

static void note_twin(struct review *review, const struct delta *delta)
{
	const struct layer_node *node = delta->guest.node;

	if (!node || node->is_directory || node->names < 2 || !delta->baseline ||
	    delta->host_changed)
		return;

	const struct file_id key = {.inode = node->id};

	if (!id_map_get(&review->twins, key) &&
	    id_map_put(&review->twins, key, text_copy(delta->path)) < 0)
		must_have(NULL);
}

static int list_names(struct review *review, const struct delta *directory,
		      const struct level *level, struct text_list *names)
{
	int err = 0;

	if (stays_in_place(directory))
		merged_list_changed(&directory->guest, names);
	else
		err = merged_list(&review->merged, &directory->guest, names);
	if (err == 0 && level->replaced && S_ISDIR(directory->host.mode))
		err = walker_list(&review->merged.walker, directory->path, names);
	names_sort_unique(names);
	return err;
}

/* NOLINTBEGIN(misc-no-recursion): DEEPEST bounds what a guest can add to the host's depth. */
static int compare_name(struct review *review, struct delta *parent, const char *name,
			const char *namesake, const struct level *level);

static int compare_directory(struct review *review, struct delta *directory,
			     const struct level *level)
{
	scoped_list names = {0};
	int err = list_names(review, directory, level, &names);
	scoped_free const char **namesakes =
		S_ISDIR(directory->host.mode)
			? case_folding_find_namesakes(&review->merged, directory->path,
						      &directory->guest, &names)
			: NULL;

	if (level->depth > DEEPEST && names.count > 0)
		directory->refusal = "it holds directories more than 512 deep";
	for (size_t i = 0; i < names.count && err == 0 && !directory->refusal; i++)
		err = compare_name(review, directory, names.items[i],
				   namesakes ? namesakes[i] : NULL, level);
	if (err == -EACCES) {
		while (review->count > directory->index + 1)
			review_drop_last(review);
		directory->refusal = "you may not read the host's directory";
		err = 0;
	}
	directory->end = review->count;
	return err < 0 ? review_fail(review, err, "compare", directory->path) : 0;
}

static int compare(struct review *review, struct delta *delta, const struct layer_entry *origin,
		   const struct level *level)
{
	const struct level below = level_below(level, delta, origin);
	int err = look_at_host(review, delta, origin);

	if (err < 0)
		return err;
	base_find(review, delta);
	if (!delta->refusal && (S_ISDIR(delta->host.mode) || S_ISDIR(delta->guest.mode)))
		err = compare_directory(review, delta, &below);

	bool has_children = delta->end > delta->index + 1;
	bool host_removed_it =
		stays_in_place(delta) && S_ISDIR(delta->guest.mode) && !S_ISDIR(delta->host.mode);

	delta->differs = (has_children || !host_removed_it) && differs(review, delta, &below);
	delta->differs |= delta->refusal && S_ISDIR(delta->host.mode);
	if (delta->differs)
		delta->conflict = find_conflict(delta, level);
	if (delta->conflict && !delta->baseline && delta->guest.mode)
		merged_free(&delta->base);
	delta->host_changed |= delta->conflict != NULL;
	if (!delta->held && base_is_open(review, delta->guest.node, false))
		delta->held = delta->guest.node;
	if (!delta->differs && !has_children)
		note_twin(review, delta);
	if (!delta->differs && !has_children && !delta->held && !database_includes(review, delta))
		review_drop_last(review);
	return err;
}

static int compare_name(struct review *review, struct delta *parent, const char *name,
			const char *namesake, const struct level *level)
{
	const struct layer_entry *origin = layer_entry(review->merged.layer, level->anchor, name);
	struct delta *delta = must_have(calloc(1, sizeof(*delta)));

	delta->parent = parent;
	delta->path = path_join(parent->path, name);
	delta->namesake = namesake ? path_join(parent->path, namesake) : NULL;
	delta->label = text_equal(parent->label, ".") ? text_copy(name)
						      : text_format("%s/%s", parent->label, name);

	int err = review_append(review, delta);

	if (err == 0)
		err = merged_child(&review->merged, &parent->guest, name, &delta->guest);
	if (err < 0)
		return err;
	if (settle_guest_side(review, delta, origin, level))
		return compare(review, delta, origin, level);
	review_drop_last(review);
	return 0;
}
/* NOLINTEND(misc-no-recursion) */

static int compare_part(struct review *review, const char *path, const char *label)
{
	struct layer_node *anchor = layer_directory(review->merged.layer, path);

	if (!anchor || !anchor->holds_changes)
		return 0;

	struct delta *top = must_have(calloc(1, sizeof(*top)));

	top->path = text_copy(path);
	top->label = text_copy(label);

	int err = review_append(review, top);

	if (err == 0)
		err = merged_part(&review->merged, path, &top->guest);
	if (err == 0)
		err = look_at_host(review, top, NULL);
	if (err < 0)
		return review_fail(review, err, "read", path);
	if (!S_ISDIR(top->host.mode))
		return problem_set(
			review->problem, -ENOENT,
			"the directory '%s' of sandbox %s is gone; run 'cordon retarget %s' in "
			"the project's new place, or take the files with 'cordon export'",
			path, review->sandbox->name, review->sandbox->name);
	base_find(review, top);
	err = compare_directory(review, top, &(struct level){.anchor = anchor});
	top->differs =
		top->refusal || carried_mode(top->host.mode) != carried_mode(top->guest.mode);
	return err;
}

static void pair_with_source(struct review *review, struct delta *delta)
{
	const struct merged_file *guest = &delta->guest;
	scoped_free char *origin = guest->host	 ? text_copy(guest->host)
				   : guest->node ? layer_host_path(guest->node->origin)
						 : NULL;
	struct delta *source = origin ? delta_find(review, origin) : NULL;

	if (!source || !source->differs || source->to || (source == delta && !guest->host) ||
	    ((source->host.mode ^ guest->mode) & S_IFMT) ||
	    (source == delta && S_ISDIR(guest->mode)))
		return;
	delta->from = source;
	source->to = delta;
}

/* As in Git, it is a conflict unless both sides have given the file the same new name. */
static void check_lost_source(struct review *review, struct delta *delta)
{
	const struct layer_node *node = delta->guest.node;
	const struct layer_entry *origin = node && !node->is_directory ? node->origin : NULL;

	if (!origin || !origin->changed || origin->node || !origin->baseline ||
	    (delta->baseline && !merged_is_lost(&delta->guest)))
		return;

	scoped_free char *path = layer_host_path(origin);

	if (!path || !review_covers(review, path) || walker_mode(&review->merged.walker, path))
		return;
	delta->lost_source = must_have(malloc(sizeof(*delta->lost_source)));
	*delta->lost_source = (struct lost_source){*origin->baseline, move_pointer(&path)};
	if (delta->baseline)
		return; /* only so that the old name stays removed if the host brings the file back
			 */
	if (delta->host.mode)
		merged_base(&review->merged, origin->baseline, &delta->base);
	else
		delta->conflict = "renamed in the sandbox, and removed or renamed on the host";
	if (!delta->base.backing)
		merged_free(&delta->base);
	delta->host_changed = true;
}

static void check_markers(struct review *review, struct delta *delta)
{
	scoped_file_version file = {0};

	delta->has_markers = !delta->conflict && delta->baseline && delta->baseline->has_markers &&
			     file_version_read(review, &delta->guest, &file) &&
			     file_has_markers(&file);
	if (delta->has_markers)
		delta->conflict = "it still has the conflict markers of a sync";
}

static void refuse_copies(struct review *review, struct delta *delta)
{
	/* When its directory is moved, the host's file itself goes along. */
	if (delta->has_stand_in && !(delta->to && delta->to->guest.host))
		delta->refusal = withheld_stand_in_refusal;
	else if (delta->copy != NOT_A_COPY && (delta->guest.mode || delta->to))
		delta->refusal = withheld_copy_refusal;
	else if (withheld_is_masked(&review->merged, delta->path, &delta->guest))
		delta->refusal = withheld_masked_refusal;
	else if (merged_is_lost(&delta->guest))
		delta->refusal = metacopy_is_lost;
}

int review_collect(struct review *review)
{
	const struct info *info = &review->sandbox->info;
	int err = info->target ? compare_part(review, info->target, ".") : 0;

	if (err == 0 && info->target && info->repository &&
	    !path_within(info->repository, info->target))
		err = compare_part(review, info->repository, ".git");
	if (err < 0)
		return err;
	databases_settle(review);
	for_each_delta(delta, review) {
		if (!delta->differs || !delta->guest.mode)
			continue;
		pair_with_source(review, delta);
		check_lost_source(review, delta);
		check_markers(review, delta);
	}
	for_each_delta(delta, review) {
		if (delta->differs)
			refuse_copies(review, delta);
	}
	return 0;
}
