/* The part of refs.h that knows stacks of reftables. A linked worktree has a stack of its own. */
#pragma once

#include "review/refs.h"

/* Fills `refs->table`. */
int refs_table_load(struct refs *refs);
int refs_table_render(const struct refs *refs, const struct ref_edit *edits, size_t count,
		      struct objects *objects, struct git_files *out);
/* Only a table, for the repository's own stack, and fit to go on top of any later state of that. */
int refs_table_render_late(const struct refs *refs, const struct ref_edit *edits, size_t count,
			   struct objects *objects, struct git_files *out);
