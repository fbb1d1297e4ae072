/*
 * The directories that lie elsewhere on each host. In a pack, the layer has each at a fixed path
 * under `/.cordon`, so that it names none of them. Unpacking moves them to the operator's own.
 */
#pragma once

#include "base/text.h"
#include "layer/tree.h"

enum place_kind {
	PLACE_HOME,
	PLACE_REPOSITORY, /* the target's, if that lies outside it */
	PLACE_GIT_DIR,	  /* the target's own directory in that, if it is another */
	PLACE_TARGET,
	PLACE_KINDS,
};

/* Starts zeroed, and owns its strings. */
struct pack_places {
	char *paths[PLACE_KINDS]; /* with links resolved; NULL if there is none */
	struct text_list hidden;  /* directories that are no part of the project, even inside it */
};

#define scoped_places __attribute__((cleanup(pack_places_free))) struct pack_places

/* Each path may be NULL. Returns -EINVAL if the target is `/`. */
int pack_places_set(struct pack_places *places, const char *home, const char *repository,
		    const char *git_dir, const char *target);
/* Those of a pack itself. */
void pack_places_set_fixed(struct pack_places *places);
void pack_places_free(struct pack_places *places);

/*
 * Move the layer's directories from these places to the fixed ones, and back. Each gives -EEXIST if
 * the layer has changes in the way. The second gives -EXDEV if a repository with changes has no
 * place here, and -EBADMSG for a layer that no run can have made.
 */
int pack_places_detach(struct layer *layer, const struct pack_places *places);
int pack_places_attach(struct layer *layer, const struct pack_places *places);
