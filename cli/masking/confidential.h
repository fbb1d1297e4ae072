/* Which variables may hold a secret. docs/evidence.md gives the rule to users. */
#pragma once

#include <stdbool.h>

enum {
	/* Shorter text turns up everywhere by chance. */
	CONFIDENTIAL_SHORTEST = 6,
	/* Unless the variable's name says that it is a secret. */
	CONFIDENTIAL_SHORTEST_NAMED = 4,
};

/* True unless the variable is plainly a setting, such as PATH, CI=1 or NODE_ENV=production. */
bool variable_is_confidential(const char *name, const char *value);

/* Whether its value is a word such as `postgres`, which files' names also hold by chance. */
bool variable_is_plain_word(const char *name, const char *value);
