#include "policy/net/presets.h"

const struct net_preset net_presets[] = {
	{"@crates", {"crates.io", "index.crates.io", "static.crates.io"}},
	{"@github",
	 {"github.com", "github.com:22", "api.github.com", "codeload.github.com",
	  "raw.githubusercontent.com", "objects.githubusercontent.com",
	  "release-assets.githubusercontent.com"}},
	{"@go", {"proxy.golang.org", "sum.golang.org"}},
	{"@maven", {"repo.maven.apache.org", "repo1.maven.org"}},
	{"@npm", {"registry.npmjs.org", "registry.yarnpkg.com"}},
	{"@pypi", {"pypi.org", "files.pythonhosted.org"}},
	{0},
};
