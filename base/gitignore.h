/* The lines of a file in the format of gitignore(5). */
#pragma once

#include <stdbool.h>

struct gitignore_line {
	const char *pattern; /* for glob_parse() */
	bool is_negated;
};

/* Where the first line of a file's text starts. */
char *gitignore_start(char *text);
/* Cuts the next line that has a pattern out of `*rest`. Returns false if there is none. */
bool gitignore_next(char **rest, struct gitignore_line *out);
