#include "policy/toolchains.h"

#include <errno.h>
#include <glob.h>
#include <string.h>

#include "base/glob.h"
#include "base/path.h"
#include "base/scoped.h"
#include "cli/suggest.h"
#include "policy/sensitive.h"

/* Of an installation. Not its top, `etc` or `conf`, which hold npmrc, pip.conf and their like. */
#define PREFIX "{bin,include,lib,lib64,libexec,share,pyvenv.cfg}"
#define CONDA "{bin,condabin,include,lib,share,ssl}"
#define JDK "{bin,conf,include,jmods,jre,lib,release}"
#define JAVA_TOOL "{bin,boot,lib,conf/logging}"

const char *const toolchain_names[] = {"rust", "node", "python", "java", "go", "git", "auto", NULL};

/* Only what is listed is shown, so a file of credentials that nobody thought of stays hidden. */
static const struct place {
	const char *toolchain;
	const char *variable; /* that moves it, if any */
	const char *usual;    /* in the home, if anywhere */
	const char *shown;    /* in it; both are for glob(3) */
} places[] = {
	{"rust", "RUSTUP_HOME", ".rustup", "{toolchains,settings.toml,update-hashes}"},
	{"rust", "CARGO_HOME", ".cargo", "{bin,env,registry,git}"},
	{"node", "NVM_DIR", ".nvm", "{alias,nvm.sh,nvm-exec,versions/*/*/" PREFIX "}"},
	{"node", "FNM_DIR", ".local/share/fnm", "node-versions/*/installation/" PREFIX},
	{"node", "VOLTA_HOME", ".volta", "{bin,tools/user,tools/image/*/*/" PREFIX "}"},
	{"node", "BUN_INSTALL", ".bun", "{bin,install/cache}"},
	{"node", "PNPM_HOME", ".local/share/pnpm", "{pnpm,pnpx,.tools,store}"},
	{"node", "COREPACK_HOME", ".cache/node/corepack", "{v1,lastKnownGood.json}"},
	{"node", "YARN_CACHE_FOLDER", ".cache/yarn", "v[0-9]"},
	{"node", "npm_config_cache", ".npm", "_cacache"},
	{"python", "PYENV_ROOT", ".pyenv",
	 "{bin,libexec,plugins,pyenv.d,shims,version,versions/*/" PREFIX "}"},
	{"python", "VIRTUAL_ENV", NULL, PREFIX},
	{"python", "CONDA_PREFIX", NULL, CONDA},
	{"python", NULL, "{miniconda3,anaconda3,miniforge3}", "{,envs/*/}" CONDA},
	{"python", "PYTHONUSERBASE", ".local", "{lib/python*,bin/uv,bin/uvx}"},
	{"python", "UV_PYTHON_INSTALL_DIR", ".local/share/uv/python", "*python*/" PREFIX},
	{"python", "UV_CACHE_DIR", ".cache/uv", "{archive,sdists,simple,wheels}-v*"},
	{"python", "PIP_CACHE_DIR", ".cache/pip", "{http,http-v2,wheels}"},
	{"java", "JAVA_HOME", NULL, JDK},
	{"java", "MAVEN_HOME", NULL, JAVA_TOOL},
	{"java", "GRADLE_HOME", NULL, JAVA_TOOL},
	{"java", "SDKMAN_DIR", ".sdkman",
	 "candidates/{java/*/" JDK ",{maven,gradle}/*/" JAVA_TOOL "}"},
	{"java", NULL, ".jdks", "*/" JDK},
	{"java", NULL, ".m2", "{repository,wrapper}"},
	{"java", "GRADLE_USER_HOME", ".gradle", "{caches/modules-2,jdks,wrapper}"},
	{"go", "GOROOT", "sdk/go*", "{VERSION,api,bin,go.env,lib,misc,pkg,src}"},
	{"go", "GOPATH", "go", "{bin,pkg/sumdb,pkg/mod/*.*,pkg/mod/cache/download}"},
	{"go", "GOMODCACHE", NULL, "{*.*/,cache/download}"},
};

static int check_name(const char *name, struct problem *problem)
{
	struct suggestion suggestion = {.typed = name};

	for (const char *const *known = toolchain_names; *known; known++) {
		if (text_equal(name, *known))
			return 0;
		suggestion_offer(&suggestion, *known);
	}
	if (suggestion.best)
		return problem_set(problem, -EINVAL, "--with '%s' is unknown; did you mean %s?",
				   name, suggestion.best);
	return problem_set(
		problem, -EINVAL,
		"--with '%.300s' is unknown; choose rust, node, python, java, go, git or "
		"auto, or use --allow-read",
		name);
}

static void split_names(const struct text_list *given, struct text_list *names)
{
	for (size_t i = 0; i < given->count; i++) {
		scoped_free char *copy = text_copy(given->items[i]);
		char *rest = NULL;

		for (char *name = strtok_r(copy, ", ", &rest); name;
		     name = strtok_r(NULL, ", ", &rest))
			text_list_add(names, text_copy(name));
	}
}

int toolchains_check(const struct text_list *given, struct problem *problem)
{
	scoped_list names = {0};
	int err = 0;

	split_names(given, &names);
	for (size_t i = 0; i < names.count && err == 0; i++)
		err = check_name(names.items[i], problem);
	return err;
}

bool toolchains_include(const struct text_list *given, const char *name)
{
	scoped_list names = {0};

	split_names(given, &names);
	return text_list_has(&names, name);
}

static void add_matches(const char *directory, const char *pattern, const struct text_list *homes,
			struct toolchain_files *out)
{
	scoped_free char *quoted = glob_quote(directory);
	scoped_free char *whole = path_join(quoted, pattern);
	glob_t found = {0};

	glob(whole, GLOB_BRACE, NULL, &found);
	if (found.gl_pathc > 0 && out->avoided.count == 0)
		sensitive_find(homes, &out->avoided);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		scoped_resolution resolution = {0};

		if (path_resolve(found.gl_pathv[i], &resolution) == 0 &&
		    (S_ISDIR(resolution.mode) || S_ISREG(resolution.mode)) &&
		    !sensitive_place(homes, &out->avoided, resolution.end))
			text_list_add(&out->paths, text_copy(found.gl_pathv[i]));
	}
	globfree(&found);
}

/* GOPATH is a list. */
static void add_moved(const struct place *place, const char *value, const struct text_list *homes,
		      struct toolchain_files *out)
{
	scoped_free char *roots = text_copy(value);

	text_list_add(&out->variables, text_format("%s=%s", place->variable, value));
	for (char *rest = roots; rest;) {
		const char *root = strsep(&rest, ":");

		if (root[0] != '/')
			continue;
		text_list_add(&out->roots, text_copy(root));
		add_matches(root, place->shown, homes, out);
	}
}

void toolchain_find(const char *name, const struct text_list *homes, struct toolchain_files *out)
{
	for (const struct place *place = places; place < places + ARRAY_LENGTH(places); place++) {
		const char *value = place->variable ? getenv(place->variable) : NULL;

		if (!text_equal(place->toolchain, name))
			continue;
		if (value && value[0] == '/') {
			add_moved(place, value, homes, out);
		} else if (place->usual && homes->count > 0) {
			scoped_free char *pattern =
				text_format("%s/%s", place->usual, place->shown);

			add_matches(homes->items[0], pattern, homes, out);
		}
	}
}

void toolchain_find_around(const char *directory, const struct text_list *homes,
			   struct toolchain_files *out)
{
	scoped_resolution resolution = {0};

	if (path_resolve(directory, &resolution) < 0)
		return;

	scoped_free char *prefix = path_parent(resolution.end);

	add_matches(directory, ".", homes, out);
	if (text_equal(basename(resolution.end), "bin") && !text_list_has(homes, prefix))
		add_matches(prefix, "{include,lib,lib64,libexec,pyvenv.cfg}", homes, out);
}

void toolchain_files_free(struct toolchain_files *files)
{
	text_list_free(&files->paths);
	text_list_free(&files->roots);
	text_list_free(&files->avoided);
	text_list_free(&files->variables);
}

static bool holds(const struct toolchain_files *files, const char *path)
{
	for (size_t i = 0; i < files->paths.count; i++) {
		scoped_resolution shown = {0};

		if (path_resolve(files->paths.items[i], &shown) == 0 &&
		    path_within(path, shown.end))
			return true;
	}
	return false;
}

const char *toolchain_showing(const struct text_list *homes, const char *path)
{
	scoped_resolution resolution = {0};

	if (path_resolve(path, &resolution) < 0)
		return NULL;
	for (const char *const *name = toolchain_names; *name; name++) {
		scoped_toolchain_files files = {0};

		toolchain_find(*name, homes, &files);
		if (holds(&files, resolution.end))
			return *name;
	}
	return NULL;
}
