#include "layer/git_state.h"

#include <string.h>

#include "base/scoped.h"
#include "base/text.h"

#define LOCK_SUFFIX ".lock"

/* See gitrepository-layout(5). FETCH_HEAD is left out, since it may hold a token. */
static const char *const names[] = {
	"HEAD",	      "index",	    "packed-refs",	"refs",		"reftable",
	"shallow",    "ORIG_HEAD",  "CHERRY_PICK_HEAD", "REVERT_HEAD",	"REBASE_HEAD",
	"AUTO_MERGE", "SQUASH_MSG", "rebase-merge",	"rebase-apply", "sequencer",
};

bool git_is_lock_name(const char *name)
{
	const char *suffix = strrchr(name, '.');

	return suffix && text_equal(suffix, LOCK_SUFFIX);
}

bool git_is_state_name(const char *name)
{
	const size_t length = strlen(name) - (git_is_lock_name(name) ? strlen(LOCK_SUFFIX) : 0);

	for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
		if (strncmp(name, names[i], length) == 0 && !names[i][length])
			return true;
	}
	return text_starts(name, "MERGE_") || text_starts(name, "BISECT_") ||
	       text_starts(name, "sharedindex.");
}
