#include "vfs/lower/databases.h"

#include <stdio.h>

#include "vfs/lower/freshness.h"

int database_find_sides(struct entry *main_file, struct entry *sides[SQLITE_SIDES])
{
	char name[NAME_MAX + 1];

	scoped_lock(&main_file->parent->directory->lock);
	for (enum sqlite_side i = 0; i < SQLITE_SIDES; i++) {
		sides[i] = NULL;
		if (snprintf(name, sizeof(name), "%s%s", main_file->name, sqlite_suffix(i)) >
		    NAME_MAX)
			continue;
		sides[i] = directory_find_or_add(main_file->parent, name);
		if (!sides[i])
			return -ENOMEM;
		freshness_expire(sides[i]);
	}
	return 0;
}

bool database_is_in_layer(const struct entry *entry)
{
	struct node *node = entry && entry->changed ? entry->node : NULL;

	return node && sqlite_is_backed_by(vfs.scratch, node_state(node).backing);
}

bool database_hides(struct node *parent, const char *name)
{
	char stem[NAME_MAX + 1];

	return sqlite_parse_name(name, stem) < SQLITE_SIDES &&
	       frozen_take_name(&vfs.frozen, parent->id, stem) == 0 &&
	       database_is_in_layer(directory_find(parent->directory, stem));
}
