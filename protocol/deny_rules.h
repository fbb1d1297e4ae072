/*
 * The rules of --deny-read, in terms of the host's paths. The launcher makes them, the VFS matches
 * them at each look-up, and `diff` and `export` find the latest run's in the sandbox's directory.
 */
#pragma once

#include "base/fd.h"
#include "base/glob.h"
#include "base/wire.h"

struct seal {
	char *written;	 /* as the operator gave it */
	char *directory; /* absolute, with no link in it */
	char *pattern;	 /* for what lies below that; if empty, it covers `directory` itself */
	struct glob glob;
};

/* Starts zeroed. */
struct seals {
	struct seal *items;
	size_t count;
};

void seals_add(struct seals *seals, const char *written, const char *directory,
	       const char *pattern);
void seals_free(struct seals *seals);

/* The first that covers the file at this absolute path, or NULL. Matching allocates nothing. */
const struct seal *seals_match(const struct seals *seals, const char *path);

void seals_encode(const struct seals *seals, struct wire_writer *out);
void seals_decode(struct wire_reader *in, struct seals *seals);
