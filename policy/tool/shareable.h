/* Makes a policy fit for a file that is committed, and read by other people, jobs and checkouts. */
#pragma once

#include "policy/policy.h"

/*
 * Leaves only the name of each variable that may hold a secret, masks such values in HTTP rules and
 * commands of --secret-from, and says so. `replaced` is the file that will be overwritten, or NULL.
 * What that holds already is kept, since it may be the only copy.
 */
void shareable_drop_values(struct policy *policy, const char *replaced);

/*
 * `value`, whose path starts at `directory`, as it should stand in `file`. If that lies below the
 * directory, paths that are relative or lie below it too start at the file, and so move with the
 * project. Other paths in the home start with "~/". The caller frees the result.
 */
char *shareable_path(const struct setting *setting, const char *value, const char *directory,
		     const char *file);
