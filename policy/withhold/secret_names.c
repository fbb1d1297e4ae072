#include "policy/withhold/secret_names.h"

#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "base/path.h"
#include "base/scoped.h"

#define HELD_PATTERN "*.cordon-held"

/* A pattern with a slash is for the end of the path. The first that matches counts. */
static const struct {
	enum secret_kind kind;
	const char *patterns;
} kinds[] = {
	{SECRET_NONE, "go.env"},
	/* Variables. */
	{SECRET_DOTENV,
	 ".env .env[._-]* .env[[:blank:]]* .env*.local #.env* .envrc .envrc.* .dev.vars "
	 ".dev.vars.*"},
	{SECRET_ALWAYS, ".secrets .secrets.*"},
	/* Logins. */
	{SECRET_ALWAYS, ".netrc _netrc .pypirc .git-credentials git/credentials .pgpass .htpasswd "
			".mylogin.cnf .gem/credentials .cargo/credentials credentials.toml "
			".credentials .credentials.json .credentials_* .credential_store* "
			"apt/auth.conf *.kdbx *.keytab"},
	/* Clouds. */
	{SECRET_ALWAYS,
	 ".aws/credentials .s3cfg .boto .dockercfg rclone.conf .kube/config kubeconfig "
	 "*.kubeconfig application_default_credentials.json credentials.db "
	 "access_tokens.db accessTokens.json msal_token_cache.* "
	 "service_principal_entries.* .vault-token .vault_pass* .vault-pass*"},
	/* Terraform. */
	{SECRET_ALWAYS, "*.tfstate *.tfstate.json terraform.tfstate.* *.tfvars *.tfvars.json "
			"*.tfplan tfplan credentials.tfrc.json"},
	/* What an apply has taken from its name, and so may be any of these. */
	{SECRET_ALWAYS, HELD_PATTERN},
	/* These decrypt what is committed. */
	{SECRET_ALWAYS, "master.key git-crypt/keys/default"},
	{SECRET_DOTENV_UNLESS_PACKAGED, "*.env"},
	{SECRET_UNLESS_PACKAGED, "credentials credentials.json credentials.yml credentials.yaml "
				 "secrets.json secrets.yml secrets.yaml secrets.toml "
				 "local.settings.json"},
	{SECRET_GIT_CONFIG, "config.worktree git/config gitconfig .gitconfig* *.gitconfig "
			    "git-credentials-* .gitmodules .lfsconfig"},
	{SECRET_IN_PART,
	 ".npmrc npmrc .yarnrc yarnrc .yarnrc.yml bunfig.toml .bunfig.toml pip.conf "
	 "pip.ini uv.toml .condarc condarc .cargo/config .cargo/config.toml "
	 ".bundle/config .gemrc gemrc gradle.properties settings.xml nuget.config "
	 "hgrc .hgrc .my.cnf .aws/config .terraformrc .sentryclirc .curlrc .wgetrc "
	 "wgetrc etc/environment sources.list .mcp.json mcp.json"},
	{SECRET_IF_KEY, "*.pem *.key *.p8 *.pk8 *.p12 *.pfx *.jks *.jceks *.keystore *.ppk *.der "
			"*.crt *.cer kubeconfig* *.priv *.asc *.ovpn *_rsa *_dsa *_ecdsa *_ed25519 "
			"*_key *-key id_* "
			"keys.txt key key.txt privkey "
			"config config.json auth.json auth.toml hosts.yml token.json "
			"*credential*.json *secret*.json *account*.json *key.json *adminsdk*.json "
			"*-????????????.json *accessKeys.csv *credentials.csv"},
};

/* With one of these endings, a file such as .env.json is no list of variables. */
static const char *const other_formats[] = {
	"*.json",      "*.[jt]s",  "*.[cm][jt]s", "*.yaml", "*.yml",	 "*.toml", "*.xml",
	"*.php",       "*.py",	   "*.rb",	  "*.gpg",  "*.asc",	 "*.age",  "*.enc",
	"*.encrypted", "*.sw[op]", "*.zip",	  "*.gz",   HELD_PATTERN};

/* Managers of dotfiles make these links, which would hide the first half of a pattern. */
static const char *const linked_directories[] = {".aws", ".bundle", ".cargo", ".gem", ".kube"};

/* What editors and people leave beside a file. */
static const char *const backups[] = {"~", ".bak", ".old", ".orig", ".backup", ".save", ".1"};

static const char *const templates[] = {"*[._-]example", "*[._-]sample", "*[._-]template",
					"example.env",	 "sample.env",	 "example.tfvars",
					"sample.tfvars"};

/* Each archive was downloaded, and lies beside its unpacked files. */
static const char *const downloads[] = {"*/pkg/mod/*", "*/registry/src/*"};
static const char *const packages[] = {"*/node_modules/*", "*/site-packages/*", "*/dist-packages/*",
				       "*/lib/python*/test/*", "*/vendor/bundle/*"};
static const char *const system_packages[] = {
	"/usr/lib*",	"/usr/share/*", "/usr/local/lib/*", "/nix/store/*",
	"*/testdata/*", "*/.rustup/*",	"*/lib/ruby/gems/*"};

/* What Git reads at every command. Its configuration and reflogs have verdicts of their own. */
static const char *const gits_own[] = {"*/.git/objects/*",
				       "*/.git/refs/*",
				       "*/.git/reftable/*",
				       "*/.git/logs/*",
				       "*/.git/*HEAD",
				       "*/.git/index",
				       "*/.git/sharedindex.*",
				       "*/.git/packed-refs",
				       "*/.git/config",
				       "*/.git/shallow",
				       "*/.git/info/exclude",
				       "*/.git/info/attributes",
				       "*/.git/info/sparse-checkout",
				       "*/.git/commondir",
				       "*/.git",
				       "*/.gitignore",
				       "*/.gitattributes",
				       "*/.config/git/ignore"};

struct pattern {
	enum secret_kind kind;
	char *text;
	char *name; /* its last component, within `text` */
};

/* Made once, before there is a second thread, and kept to the end. */
static struct pattern *patterns;
static size_t pattern_count;
static struct text_list names;

static void split_table(void)
{
	for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++) {
		for (const char *next = kinds[i].patterns; *next; next += strspn(next, " ")) {
			const int length = (int)strcspn(next, " ");
			char *text = text_format("*/%.*s", length, next);

			patterns = must_have(
				reallocarray(patterns, pattern_count + 1, sizeof(*patterns)));
			patterns[pattern_count++] =
				(struct pattern){kinds[i].kind, text, basename(text)};
			text_list_add(&names, basename(text));
			next += length;
		}
	}
}

char *const *secret_name_patterns(void)
{
	if (names.count > 0)
		return names.items;
	split_table();
	/* A repository's configuration can include a file from beside it. */
	text_list_add(&names, text_copy(".git"));
	for (size_t i = 0; i < ARRAY_LENGTH(linked_directories); i++)
		text_list_add(&names, text_copy(linked_directories[i]));
	text_list_add(&names, text_copy("ignore")); /* see policy/git/ignore.h */
	for (size_t i = 0; i < ARRAY_LENGTH(backups); i++)
		text_list_add(&names, text_format("*%s", backups[i]));
	return names.items;
}

static bool matches_any(const char *const list[], size_t count, const char *text)
{
	for (size_t i = 0; i < count; i++)
		if (fnmatch(list[i], text, FNM_CASEFOLD) == 0)
			return true;
	return false;
}

static char *without_backup_suffix(const char *path)
{
	const size_t length = strlen(path);

	for (size_t i = 0; i < ARRAY_LENGTH(backups); i++) {
		const size_t suffix = strlen(backups[i]);

		if (strlen(basename(path)) > suffix &&
		    strcasecmp(path + length - suffix, backups[i]) == 0)
			return must_have(strndup(path, length - suffix));
	}
	return text_copy(path);
}

/* Bare repositories and those of submodules have names of any kind. */
static bool is_repositorys_config(const char *path)
{
	scoped_free char *directory = path_parent(path);
	scoped_free char *head = path_join(directory, "HEAD");

	return strcasecmp(basename(path), "config") == 0 && access(head, F_OK) == 0;
}

static enum secret_kind narrow_by_format(enum secret_kind kind, const char *name)
{
	return kind == SECRET_DOTENV &&
			       matches_any(other_formats, ARRAY_LENGTH(other_formats), name)
		       ? SECRET_ALWAYS
		       : kind;
}

enum secret_kind secret_kind_of(const char *path)
{
	scoped_free char *original = without_backup_suffix(path);
	const char *name = basename(original);

	secret_name_patterns();
	if (matches_any(templates, ARRAY_LENGTH(templates), name))
		return SECRET_NONE;
	if (is_repositorys_config(original))
		return SECRET_GIT_CONFIG;
	/* On a file system that folds case, any spelling reaches the file. */
	for (size_t i = 0; i < pattern_count; i++)
		if (fnmatch(patterns[i].name, name, FNM_CASEFOLD) == 0 &&
		    fnmatch(patterns[i].text, original, FNM_CASEFOLD) == 0)
			return narrow_by_format(patterns[i].kind, name);
	return SECRET_NONE;
}

bool secret_is_held(const char *path)
{
	return fnmatch(HELD_PATTERN, path, 0) == 0;
}

bool secret_is_reflog(const char *path)
{
	for (const char *logs = path; (logs = strstr(logs, "/logs/")); logs++) {
		scoped_free char *head = text_format("%.*s/HEAD", (int)(logs - path), path);

		if ((text_equal(logs, "/logs/HEAD") || text_starts(logs, "/logs/refs/")) &&
		    access(head, F_OK) == 0)
			return true;
	}
	return false;
}

bool secret_is_packaged(const char *path, enum secret_kind kind, bool in_project)
{
	if (!in_project && matches_any(downloads, ARRAY_LENGTH(downloads), path))
		return true;
	/* Installing a package from a local directory can copy its `.env` along. */
	return (kind == SECRET_IF_KEY || kind == SECRET_UNLESS_PACKAGED ||
		kind == SECRET_DOTENV_UNLESS_PACKAGED) &&
	       (matches_any(packages, ARRAY_LENGTH(packages), path) ||
		(!in_project && matches_any(system_packages, ARRAY_LENGTH(system_packages), path)));
}

bool secret_is_ruled_out(const char *path)
{
	return matches_any(gits_own, ARRAY_LENGTH(gits_own), path) ||
	       matches_any(packages, ARRAY_LENGTH(packages), path);
}
