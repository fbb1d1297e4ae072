/* The part of deny_rules.h that the supervisor runs. */
#include <string.h>

#include "base/glob_match.h"
#include "protocol/deny_rules.h"

static bool covers(const struct deny_rule *rule, const char *path)
{
	const size_t length = rule->directory[1] ? strlen(rule->directory) : 0;

	if (strncasecmp(path, rule->directory, length) != 0 ||
	    (path[length] && path[length] != '/'))
		return false;
	return !rule->pattern[0] ||
	       (path[length] && glob_match(&rule->glob, path + length + 1, false, true));
}

const struct deny_rule *deny_rules_match(const struct deny_rules *deny_rules, const char *path)
{
	for (size_t i = 0; i < deny_rules->count; i++)
		if (covers(&deny_rules->items[i], path))
			return &deny_rules->items[i];
	return NULL;
}
