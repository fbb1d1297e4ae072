#include "policy/net/presets.h"

#include "base/text.h"

const struct net_preset net_presets[] = {
	/* Without SRV records, Debian's servers redirect apt to a name below deb.debian.org. */
	{"@apt",
	 {"deb.debian.org", "*.deb.debian.org", "security.debian.org", "security-cdn.debian.org",
	  "ftp.debian.org", "httpredir.debian.org", "archive.debian.org", "snapshot.debian.org",
	  "archive.ubuntu.com", "*.archive.ubuntu.com", "security.ubuntu.com", "ports.ubuntu.com",
	  "old-releases.ubuntu.com", "snapshot.ubuntu.com"},
	 NULL},
	{"@crates",
	 {"crates.io", "index.crates.io", "static.crates.io", "static.rust-lang.org"},
	 NULL},
	{"@github",
	 {"github.com", "github.com:22", "api.github.com", "codeload.github.com", "lfs.github.com",
	  "uploads.github.com", "raw.githubusercontent.com", "media.githubusercontent.com",
	  "objects.githubusercontent.com", "release-assets.githubusercontent.com",
	  "github-cloud.githubusercontent.com"},
	 /* The name is GitHub's own, but a Host field inside TLS could choose another bucket. */
	 "GET,HEAD,PUT github-cloud.s3.amazonaws.com:443/alambic/*"},
	{"@go",
	 {"proxy.golang.org", "sum.golang.org"},
	 "GET,HEAD storage.googleapis.com:443/proxy-golang-org-prod/*"},
	{"@maven", {"repo.maven.apache.org", "repo1.maven.org"}, NULL},
	{"@npm",
	 {"registry.npmjs.org", "registry.yarnpkg.com", "repo.yarnpkg.com", "nodejs.org"},
	 NULL},
	{"@pypi", {"pypi.org", "files.pythonhosted.org"}, NULL},
	{0},
};

const struct net_preset *net_preset_find(const char *name)
{
	for (const struct net_preset *preset = net_presets; preset->name; preset++)
		if (text_equal(preset->name, name))
			return preset;
	return NULL;
}
