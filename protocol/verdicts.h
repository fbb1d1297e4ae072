/*
 * What the supervisor asks the launcher about files that might be secret. A question is a path of
 * the host, with its NUL. With the descriptor of that file, it asks for a verdict. Without one, the
 * path is a directory, and it asks which other files the secret names in there stand for. Or it is
 * a file that is about to be read, and it asks for any links in the project that might lead there.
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
	VERDICT_STAND_IN,  /* what --dotenv gives in its place */
	VERDICT_DENIED,
	VERDICT_PENDING, /* the host replaced the file meanwhile; never in an answer */
};

static inline bool verdict_alters(enum verdict verdict)
{
	return verdict >= VERDICT_REDACTED && verdict <= VERDICT_STAND_IN;
}

/* A copy comes with it, as a sealed memfd. */
struct verdict_answer {
	uint32_t verdict;
	uint32_t lasts; /* it holds for as long as the file's ctime does */
	uint64_t size;	/* of the copy */
	uint64_t hash;	/* of the copy; only saves a descriptor where it is the same again */
};

enum links_extent {
	LINKS_SO_FAR, /* enough for this question */
	LINKS_MORE,   /* the question is to be asked again, for the rest */
	LINKS_ALL,    /* all has been searched, so for a while only a new file needs a question */
};

enum {
	MOST_ALIASES_AT_ONCE = 4096
};

/* It is sent without the unused part of `aliases`. */
struct links_answer {
	uint32_t extent;
	uint32_t count;
	struct file_id aliases[MOST_ALIASES_AT_ONCE]; /* each new candidate's inode or name */
};

static inline struct file_id alias_of_name(const char *name)
{
	return (struct file_id){UINT64_MAX, hash_bytes(name, strlen(name), 0)};
}
