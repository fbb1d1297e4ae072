/* The names under which tools find, in a project, something to run without being asked to. */
#include "policy/risk/risky_names.h"

#include <fnmatch.h>
#include <string.h>

#include "base/path.h"
#include "base/scoped.h"

#define YAML ".@(yml|yaml)"
#define JSON ".@(json|jsonc|json5)"
#define ANY_DATA ".@(yml|yaml|toml|json|jsonc)"
#define ANY_SCRIPT ".@(js|cjs|mjs|ts|cts|mts)"

const char risk_in_git[] = "Git may act on it";

static const char shell[] = "a shell may run it on starting, or on entering the directory";
static const char editor[] = "an editor may run what it says";
static const char agent[] = "an agent may run what it says";
static const char hook[] = "a Git hook may run it";
static const char ci[] = "CI would run it";
static const char package[] = "a package manager may run what it says, whatever the command";

/*
 * Patterns for fnmatch(3), with its extended forms; none has a slash between parentheses. Each
 * stands for everything below it too, at any depth, and in any case, which some file systems
 * disregard. Each starts with `*` or with two plain characters. Build files are not here: the
 * operator asks for those to be run.
 */
static const struct risky_name {
	const char *pattern;
	const char *reason;
} risky_names[] = {
	{".git", risk_in_git},
	{".gitconfig", risk_in_git},
	{".githooks", hook},
	{".git-hooks", hook},
	{".git_hooks", hook}, /* Overcommit's */
	{".overcommit.yml", hook},
	{".husky", hook},
	{".huskyrc?(.*)", hook},
	{"husky.config" ANY_SCRIPT, hook},
	{".pre-commit-config" YAML, hook},
	{"prek.toml", hook},
	{"lefthook?(-local)" ANY_DATA, hook},
	{".lefthook?(-local)?(" ANY_DATA ")", hook},
	{".lintstagedrc?(.*)", hook},
	{"lint-staged.config" ANY_SCRIPT, hook},
	{".simple-git-hooks.*", hook},
	{"simple-git-hooks.@(js|cjs|mjs|json)", hook},
	{"hk?(.local).pkl", hook},
	{"captainhook.json", hook},
	{"grumphp" YAML "?(.dist)", hook},
	{".cargo-husky", hook},
	{".hg/hgrc", hook},
	{".sl/config", hook},
	{".jj/repo/config.toml", hook},

	{".envrc", shell},
	{".envrc.!(example|sample|template)", shell}, /* what .envrc commonly loads */
	{".direnv", shell},
	{".autoenv?(_leave).zsh", shell},
	{".env.leave", shell},
	{".shadowenv.d", shell},
	{"mise?(.*).toml", shell},
	{"mise/@(config?(.*).toml|conf.d|tasks)", shell},
	{"mise-tasks", shell},
	{".mise?(-tasks|?(rc)?(.*).toml)", shell},
	{".config/@(mise|miserc.toml)", shell},
	{".rtx?(.*).toml", shell},
	{".tool-versions", shell},
	{".rvmrc", shell},
	{"devenv?(.local).@(nix|yaml)", shell},
	{"devbox.json", shell},
	{".flox/env", shell},
	{".bash@(rc|_profile|_login|_logout|_aliases)", shell},
	{".zsh@(rc|env)", shell},
	{".zprofile", shell},
	{".profile", shell},

	{".vscode", editor},
	{"*.code-workspace", editor},
	{".idea", editor},
	{".run/*.run.xml", editor},
	{".fleet", editor},
	{".zed", editor},
	{".helix", editor},
	{".theia", editor},
	{"*.sublime-@(project|workspace)", editor},
	{".externalToolBuilders", editor}, /* Eclipse's */
	{".kateproject?(.local)", editor},
	{".devcontainer?(.json)", editor},
	{".gitpod" YAML, editor},
	{".replit", editor},
	{".idx/dev.nix", editor},
	{".dir-locals?(-2).el", editor},
	{".exrc", editor},
	{".vimrc", editor},
	{".gvimrc", editor},
	{".lvimrc", editor},
	{".vim/coc-settings.json", editor},
	{".nvim.lua", editor},
	{".nvimrc", editor},
	{".lazy.lua", editor},
	{".neoconf.json", editor},
	{".ycm_extra_conf.py", editor},
	{"rust-analyzer.toml", editor},
	{".gdbinit", editor},
	{".lldbinit", editor},
	{".Rprofile", editor},

	{".mcp.json", agent},
	{".agents", agent},
	{".aider.conf" YAML, agent},
	{".amazonq", agent},
	{".amp", agent},
	{".augment", agent},
	{".claude?(-plugin|.json)", agent},
	{".cline?(rules)", agent},
	{".codex", agent},
	{".continue?(rc.json)", agent},
	{".copilot", agent},
	{".config/cordon", agent}, /* a preset there can run a command on the host */
	{".github/@(hooks|agents|copilot|extensions|skills|mcp.json|lsp.json)", agent},
	{".crush.json", agent},
	{"crush.json", agent},
	{".cursor", agent},
	{".devin", agent},
	{".factory", agent},
	{".gemini", agent},
	{".goose", agent},
	{".junie", agent},
	{".kilo?(code)", agent},
	{"kilo" JSON, agent},
	{".kiro", agent},
	{".opencode?(.json)", agent},
	{"opencode" JSON, agent},
	{".openhands", agent},
	{".qwen", agent},
	{".roo?(modes)", agent},
	{".trae", agent},
	{".windsurf", agent},

	{".github/@(workflows|actions)", ci},
	{".gitea/@(workflows|actions)", ci},
	{".forgejo/@(workflows|actions)", ci},
	{"*.gitlab-ci" YAML, ci},
	{".gitlab/ci", ci},
	{".circleci", ci},
	{".buildkite", ci},
	{"buildkite.@(yml|yaml|json)", ci},
	{"buildkite/pipeline.@(yml|yaml|json)", ci},
	{".woodpecker?(" YAML ")", ci},
	{".drone.@(yml|yaml|jsonnet|star)", ci},
	{".travis.yml", ci},
	{"Jenkinsfile?(.*)", ci},
	{"azure-pipelines" YAML, ci},
	{".azure-pipelines?(" YAML ")", ci},
	{"bitbucket-pipelines.yml", ci},
	{"appveyor.yml", ci},
	{".appveyor.yml", ci},
	{".cirrus.@(yml|yaml|star)", ci},
	{".semaphore", ci},
	{".teamcity", ci},
	{".tekton", ci},
	{".harness", ci},
	{".build.yml", ci}, /* SourceHut's, as is the next */
	{".builds", ci},
	{"buildspec" YAML, ci},
	{"cloudbuild.@(yml|yaml|json)", ci},
	{"codemagic.yaml", ci},
	{"bitrise.yml", ci},
	{"zuul.@(yaml|d)", ci},
	{".zuul.@(yaml|d)", ci},
	{".readthedocs" YAML, ci},

	{".npmrc", package},
	{".pnpmfile.@(cjs|mjs)", package},
	{"pnpmfile.js", package},
	{".yarnrc?(.yml)", package},
	{".yarn/@(releases|plugins)", package},
	{"bunfig.toml", package},
	{".cargo/config?(.toml)", package},
	{".bundle/@(config|plugin)", package},
	{".mvn/@(extensions.xml|jvm.config|maven.config)", package},
};

/* What follows the name at the start of `path`: a slash, or the end. */
static const char *name_end(const char *path)
{
	return strchrnul(path, '/');
}

static bool may_be_same_letter(char left, char right)
{
	return ((left ^ right) & ~('a' ^ 'A')) == 0;
}

/* Most names fail here, which costs far less than fnmatch(). */
static bool may_match(const char *pattern, const char *path)
{
	return pattern[0] == '*' ? strchr(path, '.') != NULL
				 : may_be_same_letter(pattern[0], path[0]) &&
					   may_be_same_letter(pattern[1], path[1]);
}

/* Where the match at the start of `path` ends, or NULL. A link can stand for a directory in it. */
static const char *match(const char *pattern, const char *path, bool is_link)
{
	const int flags = FNM_EXTMATCH | FNM_CASEFOLD | FNM_PATHNAME;
	const char *pattern_end = name_end(pattern);
	const char *end = name_end(path);

	while (*pattern_end && *end) {
		pattern_end = name_end(pattern_end + 1);
		end = name_end(end + 1);
	}
	if (*pattern_end && !is_link)
		return NULL;

	scoped_free char *names = must_have(strndup(path, (size_t)(end - path)));
	scoped_free char *wanted = must_have(strndup(pattern, (size_t)(pattern_end - pattern)));

	return fnmatch(wanted, names, flags) == 0 ? end : NULL;
}

/* CI reads nothing that Git ignores, and no package manager the settings of an installed package.
 */
static bool is_unread(const char *reason, const char *below_top, bool is_ignored)
{
	return (reason == ci && is_ignored) ||
	       (reason == package && strstr(below_top, "/node_modules/"));
}

const char *risk_of_path(const char *top, const char *path, bool is_link, bool is_ignored)
{
	const char *below_top = path + (path_within(path, top) && top[1] ? strlen(top) : 0);

	for (const char *slash = path; *slash; slash = name_end(slash + 1)) {
		for (size_t i = 0; i < ARRAY_LENGTH(risky_names); i++) {
			const struct risky_name *risky = &risky_names[i];
			const char *end = may_match(risky->pattern, slash + 1)
						  ? match(risky->pattern, slash + 1, is_link)
						  : NULL;

			if (end && end >= below_top &&
			    !is_unread(risky->reason, below_top, is_ignored))
				return risky->reason;
		}
	}
	return NULL;
}
