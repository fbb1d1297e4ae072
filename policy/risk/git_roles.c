#include "policy/risk/git_roles.h"

#include <fnmatch.h>
#include <string.h>

#include "base/scoped.h"

static bool is_named(const char *path, const char *name)
{
	size_t length = strlen(name);

	return strncasecmp(path, name, length) == 0 && (!path[length] || path[length] == '/');
}

#define HEX "[0-9a-f]"

/* The first match counts. `*` matches slashes too. */
static const struct {
	const char *pattern;
	enum role role;
} roles[] = {
	{"*/.*", ROLE_OTHER},
	{"objects/info/*alternates*", ROLE_OTHER},
	{"objects/" HEX HEX "/" HEX "*", ROLE_OBJECT},
	{"objects/pack/pack-*.pack", ROLE_OBJECT},
	{"objects/pack/pack-*.idx", ROLE_OBJECT},
	{"objects/pack/pack-*.mtimes", ROLE_OBJECT},
	{"objects/pack/pack-*.promisor", ROLE_OBJECT},
	{"objects/*", ROLE_DISPOSABLE},
	{"lfs/objects/" HEX HEX "/" HEX HEX "/" HEX "*", ROLE_OBJECT},
	{"lfs/*", ROLE_DISPOSABLE},
	{"refs/replace/*", ROLE_OTHER}, /* these make one object stand for another */
	{"refs/*.lock", ROLE_DISPOSABLE},
	{"refs/*", ROLE_REF},
	{"reftable/*.lock", ROLE_DISPOSABLE},
	{"reftable/*", ROLE_REF},
	{"logs/*.lock", ROLE_DISPOSABLE},
	{"logs/*", ROLE_LOG},
	{"info/refs", ROLE_DISPOSABLE},
	{"hooks/*.sample", ROLE_DISPOSABLE},
	{"rr-cache/*", ROLE_DISPOSABLE}, /* it would resolve the host's conflicts the guest's way */
	{"*/*", ROLE_OTHER},
	{"packed-refs", ROLE_REF},
	{"HEAD", ROLE_HEAD},
	{"index", ROLE_INDEX},
	{"sharedindex.*", ROLE_OBJECT}, /* named by its content too */
	{"sharedindex_*", ROLE_DISPOSABLE},
	{"*_HEAD", ROLE_MESSAGE},
	{"*_MSG", ROLE_MESSAGE},
	{"*_EDITMSG", ROLE_MESSAGE},
	{"AUTO_MERGE", ROLE_MESSAGE},
	{"MERGE_MODE", ROLE_MESSAGE},
	{"MERGE_RR", ROLE_MESSAGE},
	{"EDIT_DESCRIPTION", ROLE_MESSAGE},
	{"description", ROLE_MESSAGE},
	{"gitk.cache", ROLE_DISPOSABLE},
	{"*.lock", ROLE_DISPOSABLE},
	{"gc.pid", ROLE_DISPOSABLE},
	{"gc.log", ROLE_DISPOSABLE},
};

enum role role_in_repository(const char *path, bool is_directory)
{
	if (is_directory) {
		if (is_named(path, "objects") || is_named(path, "lfs"))
			return ROLE_OBJECT;
		if (is_named(path, "refs") || is_named(path, "reftable"))
			return ROLE_REF;
		if (is_named(path, "rr-cache"))
			return ROLE_DISPOSABLE;
		return is_named(path, "logs") ? ROLE_LOG : ROLE_OTHER;
	}
	for (size_t i = 0; i < ARRAY_LENGTH(roles); i++) {
		int flags = roles[i].role == ROLE_OTHER ? FNM_CASEFOLD : 0;

		if (fnmatch(roles[i].pattern, path, flags) == 0)
			return roles[i].role;
	}
	return ROLE_OTHER;
}
