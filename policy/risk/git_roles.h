/* What Git does with each file of a git directory, by its name. */
#pragma once

#include <stdbool.h>

/* What a path is to Git. */
enum role {
	ROLE_NONE,
	ROLE_REPOSITORY, /* a git directory */
	ROLE_OBJECT,
	ROLE_REF,
	ROLE_LOG,
	ROLE_HEAD,
	ROLE_INDEX,
	ROLE_MESSAGE,	 /* COMMIT_EDITMSG, ORIG_HEAD and the like */
	ROLE_DISPOSABLE, /* a lock, or a cache that Git would believe and can do without */
	ROLE_OTHER,	 /* configuration, hooks and all that is unknown: risky */
};

/* The role of `path`, which is relative to a git directory. */
enum role role_in_repository(const char *path, bool is_directory);
