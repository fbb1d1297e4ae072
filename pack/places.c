#include "pack/places.h"

#include <string.h>

#include "base/path.h"
#include "layer/edit.h"
#include "layer/relocate.h"

static const char *const fixed[PLACE_KINDS] = {
	[PLACE_HOME] = "/.cordon/home",
	[PLACE_REPOSITORY] = "/.cordon/repository",
	[PLACE_GIT_DIR] = "/.cordon/git-dir",
	[PLACE_TARGET] = "/.cordon/target",
};

int pack_places_set(struct pack_places *places, const char *home, const char *repository,
		    const char *git_dir, const char *target)
{
	scoped_resolution resolved = {0};

	if (home)
		path_resolve(home, &resolved);
	if (home && !text_equal(resolved.end, "/") && !text_equal(resolved.end, target ?: "")) {
		places->paths[PLACE_HOME] = text_copy(resolved.end);
		text_list_add(&places->hidden, text_copy(resolved.end));
	}
	places->paths[PLACE_REPOSITORY] = text_copy_optional(repository);
	if (repository && !text_equal(git_dir, repository))
		places->paths[PLACE_GIT_DIR] = text_copy(git_dir);
	places->paths[PLACE_TARGET] = text_copy_optional(target);
	return target && text_equal(target, "/") ? -EINVAL : 0;
}

void pack_places_set_fixed(struct pack_places *places)
{
	for (size_t kind = 0; kind < PLACE_KINDS; kind++)
		places->paths[kind] = text_copy(fixed[kind]);
}

void pack_places_free(struct pack_places *places)
{
	for (size_t kind = 0; kind < PLACE_KINDS; kind++)
		free(places->paths[kind]);
	text_list_free(&places->hidden);
}

/* One place may lie in another. Returns how many there are, and lists the outer ones first. */
static size_t sort_places(const struct pack_places *places, size_t kinds[PLACE_KINDS])
{
	size_t count = 0;

	for (size_t kind = 0; kind < PLACE_KINDS; kind++) {
		if (!places->paths[kind])
			continue;

		size_t at = count++;

		for (; at > 0 && strlen(places->paths[kinds[at - 1]]) > strlen(places->paths[kind]);
		     at--)
			kinds[at] = kinds[at - 1];
		kinds[at] = kind;
	}
	return count;
}

/* One that guests have removed or renamed cannot be told from its surroundings any more. */
static bool is_in_place(const struct layer_node *anchor)
{
	return !anchor || (!anchor->origin->changed && anchor->home == anchor->origin);
}

int pack_places_detach(struct layer *layer, const struct pack_places *places)
{
	size_t kinds[PLACE_KINDS];
	int err = 0;

	for (size_t left = sort_places(places, kinds); left > 0 && err == 0; left--) {
		const char *path = places->paths[kinds[left - 1]];

		err = is_in_place(layer_directory(layer, path))
			      ? layer_relocate(layer, path, fixed[kinds[left - 1]])
			      : -EEXIST;
	}
	return err;
}

/* Makes sure that nothing else of the layer's lies at or above the place, even if it is unchanged.
 */
static int attach(struct layer *layer, size_t kind, const char *path)
{
	if (kind == PLACE_HOME && !layer_directory(layer, fixed[kind]))
		return 0;
	layer_add_anchor(layer, layer_add_path(layer, fixed[kind]));
	return is_in_place(layer_directory(layer, fixed[kind]))
		       ? layer_relocate(layer, fixed[kind], path)
		       : -EBADMSG;
}

int pack_places_attach(struct layer *layer, const struct pack_places *places)
{
	size_t kinds[PLACE_KINDS];
	const size_t count = sort_places(places, kinds);
	int err = 0;

	for (size_t kind = PLACE_REPOSITORY; kind <= PLACE_GIT_DIR; kind++) {
		const struct layer_node *anchor = layer_directory(layer, fixed[kind]);

		if (anchor && anchor->holds_changes && !places->paths[kind])
			return -EXDEV;
	}
	for (size_t i = 0; i < count && err == 0; i++)
		err = attach(layer, kinds[i], places->paths[kinds[i]]);
	return err;
}
