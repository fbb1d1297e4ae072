/*
 * What a sandbox has lost to a failing disk or a careless hand. A look at a damaged sandbox changes
 * nothing in it. Before any change it is repaired: the layer is stored as far as it could be read,
 * and the losses are noted for good, because they limit what an apply may remove.
 */
#pragma once

#include "layer/salvage.h"
#include "state/sandbox.h"

/* Starts zeroed. */
struct damage {
	struct losses losses; /* both lists are sorted */
	bool in_info;
	bool in_rules; /* those of --deny-read; whoever reads them sets this */
	bool is_unrepaired;
	bool journal_is_unrepaired;
};

#define scoped_damage __attribute__((cleanup(damage_free))) struct damage

void damage_free(struct damage *damage);
bool damage_exists(const struct damage *damage);

/* Makes up the info of a sandbox that has lost it, from its journal. */
int damage_rebuild_info(struct sandbox *sandbox);

/* As layer_open(), but it takes what is left of a damaged layer. The sandbox has its info. */
int damage_open_layer(const struct sandbox *sandbox, struct layer **layer, struct damage *out);

/* Whether that finds any damage. */
bool damage_is_in(const struct sandbox *sandbox);

/* For a locked sandbox. It removes nothing, and does nothing if there is no new damage. */
int damage_repair(struct sandbox *sandbox);

/* Whether the content that a guest gave to this path, or took from it, is gone. */
bool damage_has_lost(const struct damage *damage, const char *path);

/* Adds lines for the operator that name the damage. */
void damage_describe(const struct sandbox *sandbox, const struct damage *damage,
		     struct text_list *lines);
void damage_say(const struct sandbox *sandbox, const struct damage *damage);
