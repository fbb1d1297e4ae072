/*
 * The host's ignore rules, as gitignore(5) has them. libgit2's are not used: it drops a `!` rule
 * that undoes a rule of another file, which would hide a change, and it reads every file of rules
 * again for each path.
 */
#pragma once

#include "base/glob.h"
#include "review/checkout.h"
#include "review/walker.h"

/* The rules that hold in one directory. */
struct ignore {
	const struct ignore *outer; /* NULL at the top of a working tree */
	struct checkout *checkout;  /* NULL outside any; owned at the top */
	char *directory;
	struct globs globs;
	bool *negated;
	bool everything; /* the directory is ignored itself */
};

#define scoped_ignore __attribute__((cleanup(ignore_free))) struct ignore

/* The rules of `directory`, given those of its parent, which must outlive them, or NULL. */
struct ignore ignore_enter(const struct ignore *parent, struct walker *walker,
			   const char *directory, bool is_on_host);
void ignore_free(struct ignore *ignore);

/* For a path in the directory. Whether Git tracks it is another matter. */
bool ignore_matches(const struct ignore *ignore, const char *path, bool is_directory);
