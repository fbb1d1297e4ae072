#include "policy/sensitive.h"

#include <fnmatch.h>
#include <string.h>

#include "base/path.h"
#include "base/scoped.h"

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

void sensitive_find(const struct text_list *homes, struct text_list *found)
{
	for (size_t home = 0; home < homes->count; home++) {
		for (size_t i = 0; i < ARRAY_LENGTH(places); i++) {
			scoped_free char *place = path_join(homes->items[home], places[i]);
			scoped_resolution resolution = {0};

			/* Managers of dotfiles keep them elsewhere, and link to them. */
			if (path_resolve(place, &resolution) == 0)
				text_list_add(found, move_pointer(&resolution.end));
		}
	}
}

/* With XDG_CONFIG_HOME set, nvm installs itself there. Yarn 1 has its global packages there. */
static bool lies_in(const char *path, const char *place)
{
	if (!path_within(path, place))
		return false;

	const char *rest = path + strlen(place);

	return !text_equal(basename(place), ".config") ||
	       !(text_starts(rest, "/nvm/") || path_within(rest, "/yarn/global/node_modules"));
}

const char *sensitive_place(const struct text_list *homes, const struct text_list *found,
			    const char *path)
{
	for (size_t i = 0; i < homes->count; i++)
		if (path_within(homes->items[i], path))
			return "it shows a whole home";
	for (size_t i = 0; i < found->count; i++)
		if (lies_in(path, found->items[i]) || path_within(found->items[i], path))
			return "it may hold credentials";
	return strchr(path + 1, '/') ? NULL : "it shows too much of the host";
}

bool sensitive_name(const char *path)
{
	for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
		if (fnmatch(names[i], basename(path), FNM_CASEFOLD) == 0)
			return true;
	return false;
}
