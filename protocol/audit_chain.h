/* What the writer and the readers of an audit log agree on. docs/evidence.md has the format. */
#pragma once

#include "base/sha256.h"

#define AUDIT_HASH_OPENS ",\"hash\":\""
#define AUDIT_HASH_CLOSES "\"}"

enum {
	AUDIT_VERSION = 1,
	AUDIT_HASH_DIGITS = 64,
	/* Above the longest that cordon writes, which is a policy of the largest size. */
	AUDIT_LONGEST_LINE = 64 << 20,
};

/* Where the hash stands in a line that has no newline, or NULL. */
const char *audit_hash_in(const char *line, size_t length);

/* The hash of a line whose text up to AUDIT_HASH_OPENS is `body`. */
struct sha256_text audit_hash_after(const struct sha256_text *previous, const char *body,
				    size_t length);
