/*
 * Tells a guest's work outside the target from its temporary files and caches, by where they lie.
 * A walk starts at `/` in ZONE_WORK, and asks for the zone of each name that it meets.
 */
#pragma once

#include "layer/layer.h"
#include "state/sandbox.h"

enum {
	ZONES_DEEPEST = 512 /* no walk goes further down */
};

enum zone {
	ZONE_WORK,
	ZONE_HOME,	/* the home itself: what is in it is work, unless it is hidden */
	ZONE_TEMPORARY, /* /tmp or its like; a directory in it that holds the project is work */
	ZONE_BESIDE,	/* such a place, with the project directly in it */
	ZONE_SCRATCH,	/* no work, unless a deeper path is known to be */
	ZONE_CACHE,	/* no work, even if --allow-read shows it */
	ZONE_PROJECT,
};

struct zones {
	const struct info *info;
	struct layer *layer;
	char *home;   /* with links resolved; may be NULL */
	char *parent; /* of the target; may be NULL */
};

#define scoped_zones __attribute__((cleanup(zones_free))) struct zones

/* Borrows both arguments. */
struct zones zones_make(const struct info *info, struct layer *layer);
void zones_free(struct zones *zones);

/* `outer` is the zone of the directory that holds `path`. `node` is the layer's there, or NULL. */
enum zone zones_enter(const struct zones *zones, enum zone outer, const char *path,
		      struct layer_node *node);

/* Whether there can be work inside this directory. */
bool zones_may_hold_work(const struct zones *zones, enum zone zone, const char *directory);

/*
 * Whether the sandbox has any change where work can be. It compares nothing with the host, so it
 * serves only to tell whether cordon-review is worth starting.
 */
bool zones_suggest_work(const struct sandbox *sandbox);

/*
 * With --home, what a guest writes beside a target in the home goes to that home. Adds the paths
 * of such work, relative to the home, while the sandbox still holds it.
 */
void zones_list_beside_in_home(const struct sandbox *sandbox, struct text_list *paths);
