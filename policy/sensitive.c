#include "policy/sensitive.h"

#include <fnmatch.h>
#include <string.h>

#include "base/scoped.h"
#include "policy/route.h"

/* Relative to a home. Settings are here too, where they commonly hold a token. */
static const char *const places[] = {
	".aws",
	".azure",
	".bash_history",
	".bundle/config",
	".cargo/config",
	".cargo/config.toml",
	".cargo/credentials",
	".cargo/credentials.toml",
	".condarc",
	".config",
	".docker",
	".gem/credentials",
	".git-credentials",
	".gitconfig",
	".gnupg",
	".gradle/gradle.properties",
	".gradle/init.d",
	".kube",
	".local/share/keyrings",
	".m2/settings-security.xml",
	".m2/settings.xml",
	".mozilla",
	".netrc",
	".npmrc",
	".password-store",
	".pgpass",
	".pip",
	".pypirc",
	".ssh",
	".terraform.d",
	".vault-token",
	".yarnrc",
	".yarnrc.yml",
	".zsh_history",
};

static const char *const names[] = {
	".env*",
	"*.key",
	"*.p12",
	"*.pem",
	"*.pfx",
	"id_*",
	"*credential*",
	"*secret*",
	"*token*",
	"*password*",
	"*history",
	"*npmrc",
	"*condarc",
	"*netrc",
	"pip.conf",
	"settings.xml",
	"gradle.properties",
};

static bool touches_credentials(const char *home, const char *path)
{
	for (size_t i = 0; i < ARRAY_LENGTH(places); i++) {
		scoped_free char *place = path_join(home, places[i]);
		scoped_route route = {0};

		/* Managers of dotfiles keep them elsewhere, and link to them. */
		route_find(place, &route);
		if (path_within(path, route.end) || path_within(route.end, path))
			return true;
	}
	return false;
}

const char *sensitive_place(const struct text_list *homes, const char *path)
{
	for (size_t i = 0; i < homes->count; i++) {
		if (path_within(homes->items[i], path))
			return "it shows a whole home";
		if (!text_equal(homes->items[i], "/") && touches_credentials(homes->items[i], path))
			return "it may hold credentials";
	}
	return strchr(path + 1, '/') ? NULL : "it shows too much of the host";
}

bool sensitive_name(const char *path)
{
	for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
		if (fnmatch(names[i], basename(path), FNM_CASEFOLD) == 0)
			return true;
	return false;
}
