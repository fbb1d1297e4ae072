#include "policy/toolchain/versions.h"

#include <string.h>
#include <unistd.h>

#include "base/scoped.h"
#include "policy/withhold/redact.h"

#define VERSION_FILES                                                                          \
	"{.tool-versions,.asdfrc,.nvmrc,.{go,java,node,python,ruby}-version,rust-toolchain{,." \
	"toml}}"
#define VERSION_VARIABLES                                                                       \
	"PYENV_VERSION RBENV_VERSION NODENV_VERSION GOENV_VERSION JENV_VERSION ASDF_*_VERSION " \
	"MISE_*_VERSION MISE_ENV RUSTUP_TOOLCHAIN UV_PYTHON"
#define MISE_FILES "{{,.,.config/}mise{,.*}.toml,{,.}mise/config.toml}"
#define MISE_OWN_FILES "{config{,.*}.toml,mise{,.*}.toml,conf.d/*.toml}"

/* The operator's decisions on what to trust are not shown, and in a sandbox they protect nothing.
 */
#define MISE_TRUST "[settings]\ntrusted_config_paths = [\"/\"]\n"

enum {
	LARGEST_FILE = 256 << 10
};

/* Takes ownership of `text`, and returns what guests get of it. */
typedef char *filter(char *text);

static void add_copy(struct toolchain_search *search, const char *path, char *text)
{
	text_list_add(&search->copies, text_copy(path));
	text_list_add(&search->copy_texts, text);
}

/* The home's are often links to dotfiles. Any other may be the project's, and lead anywhere. */
static void add_files(struct toolchain_search *search, const char *directory, const char *pattern,
		      filter *reduce)
{
	scoped_list found = {0};

	toolchain_glob(directory, pattern, &found);
	for (size_t i = 0; i < found.count; i++) {
		scoped_resolution route = {0};

		if (path_resolve(found.items[i], &route) < 0 ||
		    search_follows_projects_link(search, &route) ||
		    (route.links.count > 0 && !text_list_has(search->host.homes, directory)))
			continue;

		char *text = toolchain_read(route.end, LARGEST_FILE);

		if (text)
			add_copy(search, found.items[i], reduce(text));
	}
}

static void add_files_above(struct toolchain_search *search, const char *pattern, filter *reduce)
{
	const struct text_list *homes = search->host.homes;
	scoped_free char *directory = text_copy(search->host.target ? search->host.target : "/");

	if (homes->count > 0)
		add_files(search, homes->items[0], pattern, reduce);
	while (!text_equal(directory, "/")) {
		text_replace(&directory, path_parent(directory));
		add_files(search, directory, pattern, reduce);
	}
}

static char *unchanged(char *text)
{
	return text;
}

void versions_add(struct toolchain_search *search)
{
	if (!search_visit(search, "versions", ""))
		return;
	add_files_above(search, VERSION_FILES, unchanged);
	for (char *const *variable = environ; *variable; variable++) {
		scoped_free char *name = must_have(strndup(*variable, strcspn(*variable, "=")));

		if (toolchain_matches(VERSION_VARIABLES, name) && strchr(*variable, '='))
			search_add_variable(search, text_copy(*variable));
	}
}

/* A line inside a string of several lines can look like anything. */
static bool toggles_string(const char *line)
{
	bool toggles = false;

	while (*line) {
		const bool is_mark = text_starts(line, "\"\"\"") || text_starts(line, "'''");

		toggles ^= is_mark;
		line += is_mark ? 3 : 1;
	}
	return toggles;
}

/* A tool may be called `1password`, so only its options are searched for credentials. */
static void put_tool(const char *table, const char *line, struct wire_writer *out)
{
	const size_t plain = text_starts(table, "[tools.") ? 0 : strcspn(line, "{");
	scoped_free char *start = must_have(strndup(line, plain));

	redact_logins(start, out);
	redact(line + plain, out);
	wire_put_raw(out, "\n", 1);
}

static void cut_comment(char *line)
{
	char quote = '\0';

	for (; *line && (quote || *line != '#') && *line != '\r'; line++)
		if (quote ? *line == quote : *line == '"' || *line == '\'')
			quote = quote ? '\0' : *line;
	*line = '\0';
}

/* The other tables hold variables, and so keys, and tasks. */
static char *only_tools(char *text)
{
	scoped_free char *lines = text;
	scoped_writer out = {0};
	const char *table = "";
	bool is_in_string = false;
	bool is_in_setting = false;

	for (char *rest = lines + (text_starts(lines, "\xef\xbb\xbf") ? 3 : 0); rest;) {
		char *line = strsep(&rest, "\n");
		const bool was_in_string = is_in_string;

		line += strspn(line, " \t");
		if (!is_in_string)
			cut_comment(line);
		is_in_string ^= toggles_string(line);
		if (was_in_string || is_in_string || !*line)
			continue;
		if (line[0] == '[')
			table = line;
		is_in_setting |=
			text_starts(table, "[settings]") &&
			toolchain_matches("idiomatic_version_file* legacy_version_file*", line);
		if (is_in_setting || text_starts(line, "[settings]") ||
		    toolchain_matches("[[]tools[].]* [[]alias[].]* [[]tool_alias[].]*", table) ||
		    (!*table && text_starts(line, "tools")))
			put_tool(table, line, &out);
		is_in_setting &= !strchr(line, ']') && (strchr(line, '[') || !strchr(line, '='));
	}
	return text_format("%.*s", (int)out.size, out.size ? (const char *)out.data : "");
}

static char *find_mise_directory(const char *home)
{
	const char *own = getenv("MISE_CONFIG_DIR");
	const char *base = getenv("XDG_CONFIG_HOME");

	if (own && own[0] == '/')
		return text_copy(own);
	return base && base[0] == '/' ? path_join(base, "mise") : path_join(home, ".config/mise");
}

/* `name` is where mise looks for it inside, where no variable moves its settings. */
static void add_own_file(struct toolchain_search *search, const char *path, const char *name)
{
	scoped_free char *place =
		text_format("%s/.config/mise/%s", search->host.homes->items[0], name);
	char *text = toolchain_read(path, LARGEST_FILE);

	if (text)
		add_copy(search, place, only_tools(text));
}

void versions_add_mise(struct toolchain_search *search)
{
	if (search->host.homes->count == 0 || !search_visit(search, "mise", ""))
		return;

	const char *home = search->host.homes->items[0];
	const char *named = getenv("MISE_GLOBAL_CONFIG_FILE");
	scoped_free char *directory = find_mise_directory(home);
	scoped_free char *trust = path_join(home, ".config/mise/conf.d/cordon.toml");
	scoped_list found = {0};

	add_copy(search, trust, text_copy(MISE_TRUST));
	if (named && named[0] == '/')
		add_own_file(search, named, "config.toml");
	toolchain_glob(directory, MISE_OWN_FILES, &found);
	for (size_t i = 0; i < found.count; i++)
		add_own_file(search, found.items[i], path_relative(found.items[i], directory));
	add_files_above(search, MISE_FILES, only_tools);
}
