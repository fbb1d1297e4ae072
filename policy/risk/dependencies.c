#include "policy/risk/dependencies.h"

#include <fnmatch.h>
#include <string.h>

#include "base/scoped.h"
#include "base/text.h"
#include "policy/risk/risky_names.h"

#define PYTHON "@(python|pypy)*([0-9.])?(t)"

static const char *const directories[] = {
	"node_modules", ".npm",		 ".pnpm-store", ".bun",	   ".venv",
	"venv",		"site-packages", ".tox",	".nox",	   "vendor",
	".gem",		".cargo",	 ".m2",		".gradle", ".cache",
};

static bool is_directory_name(const char *name, size_t length)
{
	for (size_t i = 0; i < ARRAY_LENGTH(directories); i++)
		if (strlen(directories[i]) == length && memcmp(directories[i], name, length) == 0)
			return true;
	return false;
}

/* Where the name of the first such directory ends, or NULL. */
static const char *find_directory(const char *path)
{
	for (const char *name = path;;) {
		const char *end = strchrnul(name, '/');

		if (is_directory_name(name, (size_t)(end - name)))
			return end;
		if (!*end)
			return NULL;
		name = end + 1;
	}
}

bool dependencies_are_named(const char *pattern)
{
	return find_directory(pattern) != NULL;
}

/* The directory's own entries are judged as ever: .cargo/config.toml is no package. */
const char *dependencies_risk(const char *top, const char *path, const char *label, bool is_link)
{
	const char *directory_end = find_directory(path + strlen(path) - strlen(label));
	const char *inside =
		directory_end && *directory_end ? strchr(directory_end + 1, '/') : NULL;

	if (!inside)
		return risk_of_path(top, path, is_link, false);

	scoped_free char *package = must_have(strndup(path, (size_t)(inside - path)));
	scoped_free char *names = text_format("%s/", inside);

	return strcasestr(names, "/.git/") ? risk_in_git : risk_of_path(top, package, false, false);
}

/* It leads to another such link beside it, or to a Python of the host's, and so to no secret. */
bool dependencies_is_interpreter_link(const char *label, const char *text)
{
	return find_directory(label) &&
	       fnmatch("*/bin/@(" PYTHON "|𝜋thon)", label, FNM_EXTMATCH) == 0 &&
	       fnmatch("?(/*/bin/|/bin/)" PYTHON, text, FNM_EXTMATCH) == 0;
}
