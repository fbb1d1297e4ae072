/* Where thieves look for credentials, and where they put code that is to run again. */
#pragma once

#include "protocol/name_filter.h"

enum place_subject {
	PLACE_CREDENTIALS,
	PLACE_PERSISTENCE, /* only a write matters there */
};

struct known_place {
	const char
		*names; /* from the root if it starts with a slash, and else from any directory */
	enum place_subject subject;
	const char *words; /* as in "it looked for SSH keys" */
};

/* The place that an absolute path is, or lies in; or NULL. The path has no `.` or `..`. */
const struct known_place *places_find(const char *path, enum place_subject subject);
/* Adds a name that each path to credentials must have. */
void places_fill_filter(struct name_filter *filter);
