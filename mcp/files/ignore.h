/* The rules of gitignore(5) that hold at some point of a walk. Paths are absolute and real. */
#pragma once

#include "base/glob.h"
#include "base/vector.h"

struct ignore_rule {
	struct glob glob;
	size_t directory_length; /* with the slash that follows it */
	bool is_negated;
};

/* Starts zeroed. */
struct ignore_rules {
	VECTOR_FIELDS(struct ignore_rule);
};

/* Adds those of the directories above `directory`, up to `top`, if that is one of them. */
void ignore_add_inherited(struct ignore_rules *rules, const char *directory, const char *top);
/* Adds the directory's own. */
void ignore_add(struct ignore_rules *rules, const char *directory);
/* Keeps the first `count`. */
void ignore_truncate(struct ignore_rules *rules, size_t count);

/* `path` lies below every directory whose rules have been added. */
bool ignore_rules_match(const struct ignore_rules *rules, const char *path, bool is_directory);
