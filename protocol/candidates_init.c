/* The launcher's half of candidates.h, which the supervisor does not link. */
#include <string.h>

#include "protocol/candidates.h"

void candidates_init(struct candidates *out, char *const *patterns, bool shares_files)
{
	*out = (struct candidates){.patterns = patterns, .shares_files = shares_files};
	for (; patterns && *patterns; patterns++) {
		if (strcspn(*patterns, "*?[") >= 2)
			out->starts[candidates_pair_at(*patterns)] = 1;
		else if (strlen(*patterns) >= 2)
			out->ends[candidates_pair_at(strchr(*patterns, '\0') - 2)] = 1;
	}
}
