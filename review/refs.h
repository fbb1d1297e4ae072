/* The refs of a git directory as one side has them, loose or packed. */
#pragma once

#include "review/merged.h"

#define SYMBOLIC_PREFIX "ref: "

struct refs {
	struct merged_tree *merged;
	const struct merged_file *directory;
	char *text; /* of packed-refs, cut into the strings below */
	struct packed_ref {
		const char *name;
		const char *id;
	} * packed;
	size_t count;
};

#define scoped_refs __attribute__((cleanup(refs_close))) struct refs

/* `directory` is borrowed. */
int refs_open(struct merged_tree *merged, const struct merged_file *directory, struct refs *out);
void refs_close(struct refs *refs);

/* These return NULL for none, or what the caller frees. */
char *refs_value(const struct refs *refs, const char *name);
/* The id that a value leads to. `value` may be NULL. */
char *refs_resolve(const struct refs *refs, const char *value);

/* The ref that a symbolic value names, or NULL. `value` may be NULL. */
const char *refs_target(const char *value);
/* A name below refs/ that Git accepts, and that a file can have. */
bool refs_is_name(const char *name);
bool refs_is_value(const char *value);

/* Whether a file of this name cannot be made, because of a ref `a` for `a/b` or the reverse. */
bool refs_obstruct(const struct refs *refs, const char *name);
