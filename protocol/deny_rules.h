/*
 * The rules of --deny-read, in terms of the host's paths. The launcher makes them, the VFS matches
 * them at each look-up, and `diff` and `export` find the latest run's in the sandbox's directory.
 */
#pragma once

#include "base/fd.h"
#include "base/glob.h"
#include "base/wire.h"

struct deny_rule {
	char *written;	 /* as the operator gave it */
	char *directory; /* absolute, with no link in it */
	char *pattern;	 /* for what lies below that; if empty, it covers `directory` itself */
	struct glob glob;
};

/* Starts zeroed. */
struct deny_rules {
	struct deny_rule *items;
	size_t count;
};

void deny_rules_add(struct deny_rules *deny_rules, const char *written, const char *directory,
		    const char *pattern);
void deny_rules_free(struct deny_rules *deny_rules);

/* The first that covers the file at this absolute path, or NULL. Matching allocates nothing. */
const struct deny_rule *deny_rules_match(const struct deny_rules *deny_rules, const char *path);

void deny_rules_encode(const struct deny_rules *deny_rules, struct wire_writer *out);
void deny_rules_decode(struct wire_reader *in, struct deny_rules *deny_rules);
