#include "policy/toolchains.h"

#include <errno.h>
#include <string.h>

#include "base/scoped.h"

static bool is_path(const char *name)
{
	return name[0] == '/' || text_starts(name, "~/");
}

/* A space separates names too, but may be part of a path. */
static void split_value(const char *value, struct text_list *names)
{
	for (const char *next = value; *(next += strspn(next, ", "));) {
		const size_t length = strcspn(next, is_path(next) ? "," : ", ");
		size_t kept = length;

		while (next[kept - 1] == ' ')
			kept--;
		text_list_add(names, must_have(strndup(next, kept)));
		next += length;
	}
}

void toolchains_split(const struct text_list *given, struct text_list *names)
{
	for (size_t i = 0; i < given->count; i++)
		split_value(given->items[i], names);
}

int toolchains_check(const struct text_list *given, struct problem *problem)
{
	scoped_list names = {0};

	toolchains_split(given, &names);
	for (size_t i = 0; i < names.count; i++)
		if (strchr(names.items[i], '/') && !is_path(names.items[i]))
			return problem_set(problem, -EINVAL,
					   "--with '%.300s' is a relative path; give the program's "
					   "name, or its whole path",
					   names.items[i]);
	return 0;
}

bool toolchains_include(const struct text_list *given, const char *name)
{
	scoped_list names = {0};

	toolchains_split(given, &names);
	return text_list_has(&names, name);
}
