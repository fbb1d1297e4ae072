#include "cli/suggest.h"

#include <string.h>
#include <sys/param.h>

#include "base/text.h"

enum {
	LONGEST_NAME = 32
};

/* Insertions, deletions, replacements and swaps of neighbours each count as one. */
static size_t edit_distance(const char *left, size_t rows, const char *right, size_t columns)
{
	size_t cost[LONGEST_NAME + 1][LONGEST_NAME + 1] = {0};

	for (size_t i = 0; i <= rows; i++) {
		for (size_t j = 0; j <= columns; j++) {
			if (i == 0 || j == 0) {
				cost[i][j] = i + j;
				continue;
			}

			size_t best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;

			best = MIN(best, cost[i - 1][j - 1] + (left[i - 1] != right[j - 1]));
			if (i > 1 && j > 1 && left[i - 1] == right[j - 2] &&
			    left[i - 2] == right[j - 1])
				best = MIN(best, cost[i - 2][j - 2] + 1);
			cost[i][j] = best;
		}
	}
	return cost[rows][columns];
}

void suggestion_offer(struct suggestion *suggestion, const char *name)
{
	size_t typed_length = strlen(suggestion->typed);
	size_t length = strlen(name);

	if (typed_length > LONGEST_NAME || length > LONGEST_NAME)
		return;

	size_t distance = edit_distance(suggestion->typed, typed_length, name, length);
	bool abbreviated = typed_length >= 3 && text_starts(name, suggestion->typed);

	if (distance > (length > 4 ? 2 : 1) && !abbreviated)
		return;
	if (!suggestion->best || distance < suggestion->distance) {
		suggestion->best = name;
		suggestion->distance = distance;
	}
}
