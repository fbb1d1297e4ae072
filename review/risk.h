/* Which paths the host would later run, or follow, without being asked. Reasons are static. */
#pragma once

#include "policy/risk/risky_names.h"
#include "review/review.h"

/*
 * The top of the working tree that holds `directory`, or of its superproject's; "/" outside any.
 * The caller frees it.
 */
char *risk_find_top(const char *directory);

/* Whether the guest's directory would pass for a git directory, whatever its name. */
bool risk_looks_like_repository(struct merged_tree *merged, const struct merged_file *directory);
/* For a name in such a directory. */
const char *risk_in_lookalike(const char *name);

/*
 * Whether a link at `path` that says `text` could lead out of `top` or into a `.git`, in any
 * mixture of the guest's tree, which starts at `tree`, and the host's. Both paths are absolute.
 */
bool risk_link_escapes(struct merged_tree *merged, const struct merged_file *tree, const char *top,
		       const char *path, const char *text);

extern const char risk_pointed_at[];
extern const char risk_outside_link[];
extern const char risk_withheld[];
