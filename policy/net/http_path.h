/* The target of an HTTP request, in the one form that is both checked and sent. */
#pragma once

#include <stdbool.h>

enum {
	HTTP_LONGEST_TARGET = 16 << 10
};

/*
 * Rewrites `target` in place: dot segments and `//` are resolved, and needless escapes undone. The
 * query stays as it is. Returns NULL, or what servers could read in more than one way.
 */
const char *http_path_resolve(char *target);

/* NULL, or why `target` is no path with an optional query. This is all that some hosts need. */
const char *http_path_check(const char *target);

/*
 * Both have been resolved. A final `*` matches the rest, another one stays within a segment, and
 * `**` matches anything. The query counts only if `glob` has one. Servers differ on whether %2F
 * separates segments, so both readings must match.
 */
bool http_path_matches(const char *glob, const char *target);
