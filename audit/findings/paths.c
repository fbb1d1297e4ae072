#include "audit/findings/paths.h"

#include <string.h>

#include "base/path.h"
#include "base/scoped.h"

bool is_in_target(const char *path, const char *target)
{
	return target[0] == '/' && path[0] == '/' && path_within(path, target);
}

bool is_in_package(const char *path, const char *target)
{
	static const char *const stores[] = {
		"/node_modules/", "/site-packages/", "/dist-packages/", "/.cargo/registry/",
		"/.cargo/git/",	  "/pkg/mod/",	     "/_cacache/",	"/pip-install-",
	};
	const char *rest = is_in_target(path, target) ? path + strlen(target) : path;

	for (size_t i = 0; i < ARRAY_LENGTH(stores); i++) {
		if (strstr(rest, stores[i]))
			return true;
	}
	return false;
}
