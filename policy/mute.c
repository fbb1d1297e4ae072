#include "policy/mute.h"

#include <errno.h>
#include <fnmatch.h>
#include <string.h>

#include "base/scoped.h"

int mute_check(const struct text_list *patterns, struct problem *problem)
{
	for (size_t i = 0; i < patterns->count; i++) {
		const char *pattern = patterns->items[i];

		if (strpbrk(pattern, " \t,@:") || pattern[0] == '/')
			return problem_set(
				problem, -EINVAL,
				"--mute '%.300s' is not HOST or HOST/PATH; write "
				"'*.example.com' or 'example.com/events/*', with no verb "
				"or port",
				pattern);
	}
	return 0;
}

/* The two are matched apart, so that a guest's path cannot pass for the end of a host's name. */
static bool covers(const char *pattern, const char *host, const char *path)
{
	const char *wanted_path = strchr(pattern, '/');
	scoped_free char *wanted_host = must_have(strndup(pattern, strcspn(pattern, "/")));

	return fnmatch(wanted_host, host, FNM_CASEFOLD) == 0 &&
	       (!wanted_path || (path && fnmatch(wanted_path, path, 0) == 0));
}

bool mute_covers(const struct text_list *patterns, const char *object)
{
	const char *after_verb = strchr(object, ' ');
	const char *place = after_verb ? after_verb + 1 : object;
	scoped_free char *host = must_have(strndup(place, strcspn(place, ":/")));

	for (size_t i = 0; patterns && i < patterns->count; i++)
		if (covers(patterns->items[i], host, strchr(place, '/')))
			return true;
	return false;
}
