#include "protocol/audit_chain.h"

#include <string.h>

enum {
	TAIL_BYTES = sizeof(AUDIT_HASH_OPENS AUDIT_HASH_CLOSES) - 1 + AUDIT_HASH_DIGITS
};

const char *audit_hash_in(const char *line, size_t length)
{
	if (length < TAIL_BYTES)
		return NULL;

	const char *tail = line + length - TAIL_BYTES;
	const char *hash = tail + strlen(AUDIT_HASH_OPENS);

	if (memcmp(tail, AUDIT_HASH_OPENS, strlen(AUDIT_HASH_OPENS)) != 0 ||
	    memcmp(hash + AUDIT_HASH_DIGITS, AUDIT_HASH_CLOSES, strlen(AUDIT_HASH_CLOSES)) != 0)
		return NULL;
	return hash;
}

struct sha256_text audit_hash_after(const struct sha256_text *previous, const char *body,
				    size_t length)
{
	const struct sha256 digest =
		sha256_of(previous->text, strlen(previous->text), body, length);

	return sha256_format(&digest);
}
