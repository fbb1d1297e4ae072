#include "state/zones.h"

#include <fnmatch.h>
#include <string.h>

#include "base/account.h"
#include "base/directory.h"
#include "base/path.h"
#include "layer/frozen_place.h"

static const char *const temporary_paths[] = {"/tmp", "/var/tmp", "/dev/shm", NULL};

/* What is installed or logged there can be made again. */
static const char *const system_paths[] = {
	"/bin", "/dev", "/etc",	 "/lib", "/lib32", "/lib64",	 "/libx32", "/nix",
	"/opt", "/run", "/sbin", "/usr", "/var",   "/usr/local", NULL,
};

/* From here on, the patterns are for one name. Caches and temporary names count at any depth. */
static const char *const cache_names[] = {
	"__pycache__", "*.pyc", ".cache", ".*[-_]cache", ".eslintcache", ".hypothesis",
	".pnpm-store", ".tox",	".nox",	  ".vite",	 ".vite-temp",	 NULL,
};
static const char *const temporary_names[] = {"tmp", "temp", ".tmp", NULL};

/* Where package managers keep their downloads, directly in the home. */
static const char *const home_caches[] = {
	".cargo", ".rustup", ".npm",	   ".yarn",	".bun",	      ".m2", ".gradle",
	".ivy2",  "go",	     "miniconda3", "anaconda3", "miniforge3", NULL,
};

/* What programs call their own directories in /tmp. */
static const char *const programs_names[] = {
	".*",		"tmp*",	 "temp*", "*cache*", "*[-_.]*[0-9][0-9]*",
	"hsperfdata_*", "jest*", "tsx-*", NULL,
};

static bool is_among(const char *const *patterns, const char *text)
{
	for (; *patterns; patterns++) {
		if (fnmatch(*patterns, text, 0) == 0)
			return true;
	}
	return false;
}

struct zones zones_make(const struct info *info, struct layer *layer)
{
	scoped_account account = {0};
	scoped_resolution home = {0};

	if (!info->guest_home)
		account_find(&account);
	if (info->guest_home || account.home)
		path_resolve(info->guest_home ? info->guest_home : account.home, &home);
	return (struct zones){info, layer, move_pointer(&home.end),
			      info->target ? path_parent(info->target) : NULL};
}

void zones_free(struct zones *zones)
{
	free(zones->home);
	free(zones->parent);
}

static bool is_at(const char *path, const char *place)
{
	return place && text_equal(path, place);
}

static bool leads_to(const char *directory, const char *place)
{
	return place && path_below(place, directory);
}

/* A directory can say so itself: https://bford.info/cachedir/ */
static bool is_cache(const struct zones *zones, enum zone outer, const char *name,
		     struct layer_node *node)
{
	return outer == ZONE_CACHE || is_among(cache_names, name) ||
	       (outer == ZONE_HOME && is_among(home_caches, name)) ||
	       (node && node->is_directory && layer_entry(zones->layer, node, "CACHEDIR.TAG"));
}

/* mkdtemp(3) makes its directories private. */
static bool looks_like_sibling(const char *name, const struct layer_node *node)
{
	return node && node->is_directory && !node->origin && (node->state.attr.mode & S_IRWXO) &&
	       !is_among(programs_names, name);
}

static enum zone zone_by_name(enum zone outer, const char *name, const struct layer_node *node)
{
	if (is_among(temporary_names, name))
		return ZONE_SCRATCH;
	if (outer == ZONE_HOME)
		return name[0] == '.' ? ZONE_SCRATCH : ZONE_WORK;
	if (outer == ZONE_BESIDE)
		return looks_like_sibling(name, node) ? ZONE_WORK : ZONE_SCRATCH;
	return outer == ZONE_WORK ? ZONE_WORK : ZONE_SCRATCH;
}

enum zone zones_enter(const struct zones *zones, enum zone outer, const char *path,
		      struct layer_node *node)
{
	const struct info *info = zones->info;
	const char *name = strrchr(path, '/') + 1;
	bool holds_project = leads_to(path, info->target);
	bool is_parent = is_at(path, zones->parent);

	if (is_at(path, info->target) || is_at(path, info->repository))
		return ZONE_PROJECT;
	if (!holds_project && !is_at(path, zones->home) && is_cache(zones, outer, name, node))
		return ZONE_CACHE;
	if (text_list_has(&info->shown, path))
		return ZONE_WORK;
	if (is_among(temporary_paths, path))
		return is_parent ? ZONE_BESIDE : ZONE_TEMPORARY;
	if (is_at(path, zones->home))
		return info->home ? ZONE_SCRATCH : ZONE_HOME; /* --home saves all of it */
	if (is_among(system_paths, path) || text_list_has(&info->toolchains, path) ||
	    (outer == ZONE_HOME && name[0] == '.'))
		return is_parent ? ZONE_BESIDE : ZONE_SCRATCH;
	if (is_parent || (holds_project && outer == ZONE_TEMPORARY))
		return ZONE_WORK;
	return zone_by_name(outer, name, node);
}

bool zones_may_hold_work(const struct zones *zones, enum zone zone, const char *directory)
{
	const struct info *info = zones->info;

	if (zone == ZONE_PROJECT)
		return false;
	if (zone == ZONE_WORK || zone == ZONE_HOME || leads_to(directory, info->target) ||
	    leads_to(directory, zones->home))
		return true;
	for (size_t i = 0; i < info->shown.count; i++) {
		if (leads_to(directory, info->shown.items[i]))
			return true;
	}
	return false;
}

/* NOLINTNEXTLINE(misc-no-recursion): ZONES_DEEPEST bounds it. */
static bool has_change(const struct zones *zones, struct layer_node *directory, const char *path,
		       enum zone outer, unsigned depth)
{
	for_each_layer_entry(entry, directory) {
		struct layer_node *node = layer_shown(entry);

		if (!entry->changed && !node)
			continue;

		scoped_free char *below = path_join(path, entry->name);
		enum zone zone = zones_enter(zones, outer, below, node);

		if (zone == ZONE_WORK && entry->changed)
			return true;
		if (node && node->is_directory && depth < ZONES_DEEPEST &&
		    zones_may_hold_work(zones, zone, below) &&
		    has_change(zones, node, below, zone, depth + 1))
			return true;
	}
	return false;
}

static bool has_no_content(const struct sandbox *sandbox)
{
	return directory_is_empty(sandbox->directory, SCRATCH_DIRECTORY) &&
	       !frozen_find_link(sandbox->directory);
}

bool zones_suggest_work(const struct sandbox *sandbox)
{
	scoped_layer layer = NULL;

	/* With no file written and no other tree to change, the journal need not be read. */
	if (sandbox->info.shown.count == 0 && has_no_content(sandbox))
		return false;
	if (layer_open(sandbox->directory, &layer) < 0)
		return true;

	scoped_zones zones = zones_make(&sandbox->info, layer);

	return has_change(&zones, layer->root, "/", ZONE_WORK, 0);
}

void zones_list_beside_in_home(const struct sandbox *sandbox, struct text_list *paths)
{
	const struct info *info = &sandbox->info;
	const char *home = info->unsaved_home;
	scoped_layer layer = NULL;

	if (!home || !leads_to(home, info->target) || has_no_content(sandbox) ||
	    layer_open(sandbox->directory, &layer) < 0)
		return;

	scoped_zones zones = zones_make(info, layer);
	struct layer_node *parent = layer_directory(layer, zones.parent);
	const enum zone outer = is_at(zones.parent, home) ? ZONE_HOME : ZONE_WORK;

	if (!parent)
		return;
	for_each_layer_entry(entry, parent) {
		struct layer_node *node = layer_shown(entry);
		scoped_free char *path = path_join(zones.parent, entry->name);

		if (node && (entry->changed || node->holds_changes) &&
		    !text_list_has(&info->apart, path) &&
		    zones_enter(&zones, outer, path, node) == ZONE_WORK)
			text_list_add(paths, text_copy(path + strlen(home) + 1));
	}
}
