#include "review/outside.h"

#include <string.h>

#include "base/path.h"
#include "review/checkout.h"
#include "review/content.h"
#include "review/review.h"
#include "review/risk.h"
#include "state/review_client.h"
#include "state/zones.h"

enum {
	MOST_NAMED = 10
};

struct place {
	struct merged_file guest;
	char *path;
	const char *checkout; /* the top of the Git working tree that it lies in, or NULL */
	enum zone zone;
	unsigned depth;
};

/* `git status` rewrites the index, and a worktree's `.git` only says where its repository is. */
static bool is_gits_bookkeeping(const char *path)
{
	const char *name = strrchr(path, '/') + 1;

	return text_equal(name, ".git") || (text_equal(name, "index") && strstr(path, "/.git/"));
}

static bool host_has(struct review *review, char *path, const struct merged_file *guest)
{
	struct statx status;

	if (walker_stat(&review->merged.walker, path, &status) < 0)
		return false;

	const struct merged_file host = {
		.mode = status.stx_mode, .size = status.stx_size, .host = path};

	return content_equal(&review->merged, &host, guest);
}

/* Another checkout of the project has its workflows too, and these would fail an export. */
static bool is_projects_risky_file(struct review *review, const struct place *file)
{
	const char *target = review->sandbox->info.target;

	if (!target || !file->checkout ||
	    !risk_of_path(file->checkout, file->path, S_ISLNK(file->guest.mode), false))
		return false;

	scoped_free char *original = path_join(target, path_relative(file->path, file->checkout));

	return !withheld_covers_path(&review->merged, original) &&
	       host_has(review, original, &file->guest);
}

static bool is_work(struct review *review, const struct place *file)
{
	const struct merged_file *guest = &file->guest;

	/* A file of another tree that was only moved is still on the host. */
	if (is_special(guest->mode) || is_gits_bookkeeping(file->path) ||
	    (guest->host && !review_covers(review, guest->host)) ||
	    (!guest->host && is_projects_risky_file(review, file)))
		return false;
	return carried_mode(walker_mode(&review->merged.walker, file->path)) !=
		       carried_mode(guest->mode) ||
	       !host_has(review, file->path, guest);
}

/* With no project to lie beside, an empty file only marks something. */
static bool is_marker(const struct review *review, enum zone outer, const struct merged_file *file)
{
	return S_ISREG(file->mode) && file->size == 0 &&
	       (outer == ZONE_HOME || !review->sandbox->info.target);
}

static bool was_removed(struct review *review, const struct layer_entry *entry, const char *path)
{
	return entry && entry->changed && entry->covers && !entry->node &&
	       walker_mode(&review->merged.walker, path);
}

/* NOLINTBEGIN(misc-no-recursion): ZONES_DEEPEST bounds it. */
static void search(struct review *review, const struct zones *zones, const struct place *directory);

static void examine(struct review *review, const struct zones *zones, const struct place *directory,
		    const char *name)
{
	const struct layer_entry *entry =
		layer_entry(review->merged.layer, directory->guest.node, name);
	scoped_free char *path = path_join(directory->path, name);
	struct place place = {
		.path = path, .checkout = directory->checkout, .depth = directory->depth + 1};
	int err = merged_child(&review->merged, &directory->guest, name, &place.guest);

	place.zone = zones_enter(zones, directory->zone, path, place.guest.node);
	if (S_ISDIR(place.guest.mode) && place.depth < ZONES_DEEPEST) {
		if (layer_entry(review->merged.layer, place.guest.node, ".git"))
			place.checkout = path;
		if (zones_may_hold_work(zones, place.zone, path))
			search(review, zones, &place);
	} else if (place.zone == ZONE_WORK && !is_marker(review, directory->zone, &place.guest)) {
		if (err < 0 || (place.guest.mode && is_work(review, &place)))
			text_list_add(&review->outside.files, move_pointer(&path));
		else if (was_removed(review, entry, path))
			text_list_add(&review->outside.removed, move_pointer(&path));
	}
	merged_free(&place.guest);
}

static void search(struct review *review, const struct zones *zones, const struct place *directory)
{
	const char *origin = directory->guest.host;
	scoped_list names = {0};

	/* All in a directory that was moved out of the project is work: `apply` removes it there.
	 */
	if (origin && review_covers(review, origin))
		merged_list(&review->merged, &directory->guest, &names);
	else
		merged_list_changed(&directory->guest, &names);
	names_sort_unique(&names);
	for (size_t i = 0; i < names.count; i++)
		examine(review, zones, directory, names.items[i]);
}
/* NOLINTEND(misc-no-recursion) */

void outside_collect(struct review *review)
{
	scoped_zones zones = zones_make(&review->sandbox->info, review->merged.layer);
	struct place root = {.path = "/", .zone = ZONE_WORK};

	merged_scratch_root(&review->merged, &root.guest);
	if (!review_covers(review, "/"))
		search(review, &zones, &root);
}

void outside_free(struct outside *outside)
{
	text_list_free(&outside->files);
	text_list_free(&outside->removed);
}

static void name_some(const struct text_list *paths, const char *verb, struct text_list *lines)
{
	for (size_t i = 0; i < paths->count && i < MOST_NAMED; i++)
		text_list_add(lines,
			      text_format("%s outside the target: %s", verb, paths->items[i]));
	if (paths->count > MOST_NAMED)
		text_list_add(lines, text_format("%s outside the target: %zu more", verb,
						 paths->count - MOST_NAMED));
}

void outside_describe(const struct review *review, struct text_list *lines)
{
	const struct outside *outside = &review->outside;

	name_some(&outside->removed, "removed", lines);
	name_some(&outside->files, "written", lines);
	if (outside_count(outside) > 0)
		text_list_add(lines,
			      review_advise_on_outside(review->sandbox, outside->files.count));
}
