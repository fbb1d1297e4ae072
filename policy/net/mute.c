#include "policy/net/mute.h"

#include <errno.h>
#include <fnmatch.h>
#include <string.h>

#include "base/scoped.h"

/* What follows PROGRAM@, if the pattern has that. */
static const char *after_program(const char *pattern)
{
	const char *end = pattern + strcspn(pattern, "@/");

	return *end == '@' ? end + 1 : pattern;
}

int mute_check(const struct text_list *patterns, struct problem *problem)
{
	for (size_t i = 0; i < patterns->count; i++) {
		const char *pattern = patterns->items[i];
		const char *host = after_program(pattern);
		const size_t length = strcspn(host, "/");

		if (pattern[0] == '@' || strpbrk(pattern, " \t") || length == 0 ||
		    strcspn(host, ",:@") < length)
			return problem_set(
				problem, -EINVAL,
				"--mute '%.300s' is not [PROGRAM@]HOST[/PATH]; write "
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

static bool is_for(const char *pattern, const char *program)
{
	const size_t length = (size_t)(after_program(pattern) - pattern);

	return length == 0 || (strlen(program) == length - 1 && text_starts(pattern, program));
}

bool mute_covers(const struct text_list *patterns, const char *program, const char *object)
{
	const char *after_verb = strchr(object, ' ');
	const char *place = after_verb ? after_verb + 1 : object;
	scoped_free char *host = must_have(strndup(place, strcspn(place, ":/")));

	for (size_t i = 0; patterns && i < patterns->count; i++)
		if (is_for(patterns->items[i], program) &&
		    covers(after_program(patterns->items[i]), host, strchr(place, '/')))
			return true;
	return false;
}
