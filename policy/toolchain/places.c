#include "policy/toolchain/places.h"

#include <string.h>

#include "base/scoped.h"
#include "policy/toolchain/conda.h"
#include "policy/toolchain/installation.h"

#define DATA ".local/share/"
#define CACHE ".cache/"

/* Only what is listed is shown, so a file of credentials that nobody thought of stays hidden. */
static const struct place {
	const char *preset;   /* that shows it, if any */
	const char *programs; /* that need it, if any, as for toolchain_matches() */
	const char *variable; /* that moves it, if any */
	const char *usual;    /* in the home, if anywhere; the XDG variables move DATA and CACHE */
	const char *shown;    /* in it, or NULL for conda environments; both are for glob(3) */
} places[] = {
	{"rust", "rustup", "RUSTUP_HOME", ".rustup", "{toolchains,settings.toml,update-hashes}"},
	{"rust", NULL, "CARGO_HOME", ".cargo", "{bin,env,registry,git}"},
	{"node", NULL, "NVM_DIR", ".nvm", "{alias,nvm.sh,nvm-exec,versions/*/*/" PREFIX "}"},
	{"node", "fnm", "FNM_DIR", DATA "fnm",
	 "{node-versions/*/installation/" PREFIX ",aliases/*/bin}"},
	{"node", "volta volta-shim", "VOLTA_HOME", ".volta",
	 "{bin,layout.v*,tools/{user,shared,inventory/node/*-npm},tools/image/*/*/" PREFIX
	 ",tools/image/packages/@*/*/" PREFIX ",tools/image/{npm,pnpm,yarn}/*}"},
	{"node", NULL, "BUN_INSTALL", ".bun", "{bin,install/cache}"},
	{"node", NULL, "PNPM_HOME", DATA "pnpm", "{pnpm,pnpx,.tools,store}"},
	{"node", "corepack", "COREPACK_HOME", CACHE "node/corepack", "{v1,lastKnownGood.json}"},
	{"node", NULL, "YARN_CACHE_FOLDER", CACHE "yarn", "v[0-9]"},
	{"node", NULL, "YARN_GLOBAL_FOLDER", ".yarn/berry", "{cache,index,metadata}"},
	{"node", NULL, "YARN_GLOBAL_FOLDER", DATA "yarn/berry", "{cache,index,metadata}"},
	{"node", NULL, "npm_config_cache", ".npm", "_cacache"},
	{"python", NULL, "PYENV_ROOT", ".pyenv", SHIM_ROOT},
	{"python", NULL, "VIRTUAL_ENV", NULL, PREFIX},
	{"python", NULL, "CONDA_PREFIX", NULL, NULL},
	{"python", NULL, "MAMBA_ROOT_PREFIX", DATA "mamba", NULL},
	{"python", NULL, NULL, "{miniconda3,anaconda3,miniforge3,micromamba,.conda}", NULL},
	{"python", "python python[23]*", "PYTHONUSERBASE", ".local", "lib/python*"},
	{"python", NULL, NULL, ".local", "bin/{uv,uvx}"},
	{"python", "uv", "UV_PYTHON_INSTALL_DIR", DATA "uv/python", "*py*/" PREFIX},
	{"python", NULL, "UV_TOOL_DIR", DATA "uv/tools", "*/" PREFIX},
	{"python", NULL, "UV_CACHE_DIR", CACHE "uv", "{archive,sdists,simple,wheels}-v*"},
	{"python", NULL, "PIP_CACHE_DIR", CACHE "pip", "{http,http-v2,wheels}"},
	/* A project's .venv may lead to a version that is not in PATH. */
	{"python", NULL, "MISE_DATA_DIR", DATA "mise", "installs/python"},
	{"python", NULL, "ASDF_DATA_DIR", ".asdf", "installs/python"},
	{"java", "mvn gradle", "JAVA_HOME", NULL, JDK},
	{"java", NULL, "MAVEN_HOME", NULL, JAVA_TOOL},
	{"java", NULL, "GRADLE_HOME", NULL, JAVA_TOOL},
	{"java", NULL, "SDKMAN_DIR", ".sdkman",
	 "candidates/{java/*/" JDK ",{maven,gradle}/*/" JAVA_TOOL "}"},
	{"java", NULL, NULL, ".jdks", "*/" JDK},
	{"java", NULL, NULL, ".m2", "{repository,wrapper}"},
	{"java", NULL, "GRADLE_USER_HOME", ".gradle", "{caches/modules-2,jdks,wrapper}"},
	{"go", NULL, "GOROOT", "sdk/go*", GO_ROOT},
	{"go", NULL, "GOPATH", "go", "{bin,pkg/sumdb,pkg/mod/*.*,pkg/mod/cache/download}"},
	{"go", NULL, "GOMODCACHE", NULL, "{*.*/,cache/download}"},
	{NULL, "mise", "MISE_DATA_DIR", DATA "mise", SHIM_ROOT},
	{NULL, "mise", "MISE_INSTALLS_DIR", NULL, "*"},
	{NULL, "asdf", "ASDF_DATA_DIR", ".asdf", SHIM_ROOT},
};

static const char *directory_in(const char *variable)
{
	const char *value = variable ? getenv(variable) : NULL;

	return value && value[0] == '/' ? value : NULL;
}

/* Where an XDG variable has moved the place to, if it is there; or NULL. */
static char *find_by_xdg(const struct place *place, const char *usual, const char *variable)
{
	const char *base = directory_in(variable);

	if (!base || !place->usual || !text_starts(place->usual, usual) ||
	    !toolchain_has(base, place->usual + strlen(usual)))
		return NULL;
	return path_join(base, place->usual + strlen(usual));
}

/*
 * Guests are told through the tool's own variable. With the XDG variables, all their other data
 * would move too, and out of a --home.
 */
static char *find_moved(const struct place *place)
{
	if (directory_in(place->variable))
		return text_copy(directory_in(place->variable));

	char *data = find_by_xdg(place, DATA, "XDG_DATA_HOME");

	return data ? data : find_by_xdg(place, CACHE, "XDG_CACHE_HOME");
}

static void add_root(struct toolchain_search *search, const struct place *place, const char *root)
{
	scoped_list environments = {0};

	if (place->shown) {
		search_add_place(search, root, place->shown);
		return;
	}
	if (toolchain_has(root, "bin") || toolchain_has(root, "conda-meta"))
		conda_add(search, root);
	toolchain_glob(root, "envs/*/", &environments);
	for (size_t i = 0; i < environments.count; i++)
		conda_add(search, environments.items[i]);
}

static void add_place(struct toolchain_search *search, const struct place *place)
{
	scoped_free char *moved = find_moved(place);
	scoped_list roots = {0};

	if (moved)
		search_add_variable(search, text_format("%s=%s", place->variable, moved));
	else if (place->usual && search->host.homes->count > 0)
		toolchain_glob(search->host.homes->items[0], place->usual, &roots);
	/* GOPATH is a list. */
	for (char *rest = moved; rest;) {
		const char *root = strsep(&rest, ":");

		if (root[0] != '/')
			continue;
		text_list_add(&search->roots, text_copy(root));
		text_list_add(&roots, text_copy(root));
	}
	for (size_t i = 0; i < roots.count; i++)
		add_root(search, place, roots.items[i]);
}

void places_add_of_preset(struct toolchain_search *search, const char *preset)
{
	for (const struct place *place = places; place < places + ARRAY_LENGTH(places); place++)
		if (place->preset && text_equal(place->preset, preset))
			add_place(search, place);
}

void places_add_of_program(struct toolchain_search *search, const char *name)
{
	if (!search_visit(search, "places", name))
		return;
	for (const struct place *place = places; place < places + ARRAY_LENGTH(places); place++)
		if (place->programs && toolchain_matches(place->programs, name))
			add_place(search, place);
}
