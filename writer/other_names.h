/*
 * A replaced file that still has a name elsewhere is only copied to the history, or its count of
 * links would be wrong. To join the names again, `undo` searches the project for that inode.
 */
#pragma once

#include "base/walker.h"
#include "protocol/apply_plan.h"

/* Starts zeroed. */
struct other_names {
	struct id_map paths; /* by inode number */
	struct text_list owned;
	bool is_searched;
};

/*
 * The project's file that the step's old one was a link to, if that has the content of the `copy`
 * still; or NULL. The result lasts as long as `names`.
 */
const char *other_names_find(struct other_names *names, const struct plan *applied,
			     const struct step *step, const char *copy);
void other_names_free(struct other_names *names);
