/* Finds the name that a mistyped one was meant to be. */
#pragma once

#include <stddef.h>

/* Starts with only `typed` set. `best` stays NULL while nothing offered is near enough. */
struct suggestion {
	const char *typed;
	const char *best;
	size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *name);
