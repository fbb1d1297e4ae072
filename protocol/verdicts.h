/*
 * What the supervisor asks the launcher about files that might be secret. A question is a path of
 * the host, with its NUL. With the descriptor of that file, it asks for a verdict. Without one, the
 * path is a directory, and it asks which other files the secret names in there stand for.
 */
#pragma once

#include <string.h>

#include "base/hash.h"
#include "base/id_map.h"

enum verdict {
	VERDICT_SHOWN,	  /* an ordinary file, such as a certificate */
	VERDICT_SNAPSHOT, /* harmless now; a copy keeps an open descriptor from seeing more later */
	VERDICT_REDACTED, /* a copy without the credentials */
	VERDICT_COMMITTED, /* a copy of what Git has, which is not what the file holds */
	VERDICT_DENIED,
	VERDICT_PENDING, /* the host replaced the file meanwhile; never in an answer */
};

static inline bool verdict_alters(enum verdict verdict)
{
	return verdict == VERDICT_REDACTED || verdict == VERDICT_COMMITTED;
}

/* A copy comes with it, as a sealed memfd. */
struct verdict_answer {
	uint32_t verdict;
	uint32_t lasts; /* it holds for as long as the file's ctime does */
	uint64_t size;	/* of the copy */
	uint64_t hash;	/* of the copy; only saves a descriptor where it is the same again */
};

/* The answer about a directory is a byte, and then each new candidate's inode or name. */
enum {
	MOST_ALIASES_AT_ONCE = 4096
};

static inline struct file_id alias_of_name(const char *name)
{
	return (struct file_id){UINT64_MAX, hash_bytes(name, strlen(name), 0)};
}
