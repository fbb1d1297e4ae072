/* A number for each of many texts, in bounded memory: only a text's hash is kept. */
#pragma once

#include "base/id_map.h"

enum {
	MOST_TALLIED = 90000
};

/* Starts zeroed. */
struct tally {
	struct id_map map;
	bool has_overflowed; /* a new text came when it was full, and was not kept */
};

/* 0 for a text that it does not have. */
size_t tally_get(const struct tally *tally, const char *text);
/* A number of 0 removes the text. Returns false if it is full. */
bool tally_set(struct tally *tally, const char *text, size_t number);

/* Leaves it zeroed. */
void tally_free(struct tally *tally);

/* For a table whose keys a log chooses. */
uint64_t unforeseen_seed(void);
