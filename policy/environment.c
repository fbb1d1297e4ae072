#include "policy/environment.h"

#include <string.h>

#include "base/scoped.h"

#define DEFAULT_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

/* Not LC_*: ssh forwards that pattern, so people carry tokens under such names. */
static const char *const passed[] = {
	"PATH",	      "TERM",	  "TZ",		  "LANG",	    "LANGUAGE",
	"LC_ALL",     "LC_CTYPE", "LC_COLLATE",	  "LC_MESSAGES",    "LC_MONETARY",
	"LC_NUMERIC", "LC_TIME",  "LC_ADDRESS",	  "LC_MEASUREMENT", "LC_IDENTIFICATION",
	"LC_NAME",    "LC_PAPER", "LC_TELEPHONE",
};

void environment_set(struct text_list *variables, const char *name, const char *value)
{
	if (!value)
		return;

	char *variable = text_format("%s=%s", name, value);

	for (size_t i = 0; i < variables->count; i++) {
		if (variable_has_name(variables->items[i], name)) {
			text_replace(&variables->items[i], variable);
			return;
		}
	}
	text_list_add(variables, variable);
}

/* Debian leaves these out of an ordinary user's PATH, and dpkg refuses to run without them. */
static void add_roots_directories(struct text_list *variables)
{
	static const char *const directories[] = {"/usr/local/sbin", "/usr/sbin", "/sbin"};

	for (size_t i = 0; i < ARRAY_LENGTH(directories); i++) {
		const char *path = environment_get(variables->items, "PATH");
		scoped_free char *entries = text_format(":%s:", path);
		scoped_free char *entry = text_format(":%s:", directories[i]);
		scoped_free char *longer =
			text_format("%s%s%s", path, *path ? ":" : "", directories[i]);

		if (!strstr(entries, entry))
			environment_set(variables, "PATH", longer);
	}
}

void environment_build(const struct policy *policy, char *const *host, const char *home,
		       const char *user, struct text_list *out)
{
	environment_set(out, "PATH", DEFAULT_PATH);
	environment_set(out, "HOME", home);
	environment_set(out, "USER", user);
	for (size_t i = 0; i < ARRAY_LENGTH(passed); i++)
		environment_set(out, passed[i], environment_get(host, passed[i]));
	if (policy->root)
		add_roots_directories(out);
	for (size_t i = 0; i < policy->variables.count; i++) {
		scoped_free char *name = text_copy(policy->variables.items[i]);
		char *value = name;

		strsep(&value, "=");
		environment_set(out, name, value ? value : environment_get(host, name));
	}
}

static void adopt(const struct policy *policy, const char *variable, struct text_list *variables)
{
	scoped_free char *name = text_copy(variable);
	char *value = name;

	strsep(&value, "=");
	if (!text_equal(name, "HOME") && !text_equal(name, "USER") &&
	    !text_list_has(&policy->variables, name) &&
	    !environment_get(policy->variables.items, name))
		environment_set(variables, name, value);
}

void environment_adopt(const struct policy *policy, const struct text_list *image,
		       const struct text_list *directories, struct text_list *variables)
{
	adopt(policy, "PATH=" DEFAULT_PATH, variables);
	for (size_t i = 0; i < image->count; i++)
		adopt(policy, image->items[i], variables);
	for (size_t i = directories->count; i-- > 0;) {
		scoped_free char *path = text_format("PATH=%s:%s", directories->items[i],
						     environment_get(variables->items, "PATH"));

		adopt(policy, path, variables);
	}
}
