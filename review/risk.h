/* Which paths the host would later run, or follow, without being asked. Reasons are static. */
#pragma once

#include "review/review.h"

/* By the relative path alone, or NULL. A CI service reads nothing that Git ignores. */
const char *risk_of_name(const char *label, bool is_ignored);

/* The role of `path`, which is relative to a git directory. */
enum role role_in_repository(const char *path, bool is_directory);

/* Whether the guest's directory would pass for a git directory, whatever its name. */
bool risk_looks_like_repository(struct scene *scene, const struct seen *directory);
/* For a name in such a directory. */
const char *risk_in_lookalike(const char *name);

/*
 * Whether a link at `path` that says `text` could lead out of `top` or into a `.git`, in any
 * mixture of the guest's tree, which starts at `tree`, and the host's. Both paths are absolute.
 */
bool risk_link_escapes(struct scene *scene, const struct seen *tree, const char *top,
		       const char *path, const char *text);

extern const char risk_in_git[];
extern const char risk_pointed_at[];
extern const char risk_outside_link[];
extern const char risk_withheld[];
