/*
 * What the launcher asks cordon-review about the host's repositories.
 *
 * A question is a u8 `enum git_question` and two strings. The answer is a byte, with a memfd that
 * holds the result if there is one.
 */
#pragma once

#include <limits.h>

enum git_question {
	GIT_COMMITTED,	       /* a subject's path, and its tree or "" */
	GIT_EXCLUDES_FILE,     /* the target, and "" */
	GIT_OWN_EXCLUDES_FILE, /* the same, but the repository's setting does not count */
};

enum {
	GIT_LARGEST_QUESTION = 4 * PATH_MAX,
	GIT_LARGEST_ANSWER = 4 << 20,
};
