#include "policy/toolchain/installation.h"

#include <string.h>

#include "base/glob.h"
#include "base/scoped.h"
#include "policy/toolchain/conda.h"

#define SETTINGS_AND_DATA "etc conf config var data log logs"

/* A directory that has the mark is the top of an installation. */
static const struct shape {
	const char *mark;
	const char *shown; /* for glob(3), or NULL for a conda environment */
} shapes[] = {
	{"pyvenv.cfg", PREFIX},
	{"conda-meta", NULL},
	/* Homebrew. Its formulae reach each other through `opt` and `lib`. */
	{"Cellar", "{Cellar,Caskroom,bin,include,lib,libexec,opt,sbin,share,etc/ca-certificates,"
		   "etc/openssl*/{cert.pem,certs,openssl.cnf}}"},
	{"lib/jvm.cfg", JDK},
	{"lib/tools.jar", JDK},
	{"bin/m2.conf", JAVA_TOOL},
	{"src/runtime/proc.go", GO_ROOT},
};

/* Whether things that have nothing to do with each other lie there. */
static bool is_shared(struct toolchain_search *search, const char *directory)
{
	if (!strchr(directory + 1, '/') || text_equal(basename(directory), ".local") ||
	    (search->host.project && path_within(search->host.project, directory)))
		return true;
	for (size_t i = 0; i < search->host.homes->count; i++)
		if (path_within(search->host.homes->items[i], directory))
			return true;
	return search_holds_data(search, directory);
}

/* Moves `*top` up to the nearest installation. */
static const struct shape *find_shape(struct toolchain_search *search, char **top)
{
	for (; !is_shared(search, *top); text_replace(top, path_parent(*top)))
		for (size_t i = 0; i < ARRAY_LENGTH(shapes); i++)
			if (toolchain_has(*top, shapes[i].mark))
				return &shapes[i];
	return NULL;
}

bool installation_is_around(struct toolchain_search *search, const char *directory)
{
	scoped_free char *top = text_copy(directory);

	return find_shape(search, &top) != NULL;
}

bool installation_add_around(struct toolchain_search *search, const char *directory)
{
	scoped_free char *top = text_copy(directory);
	const struct shape *shape = find_shape(search, &top);

	if (shape && !shape->shown)
		conda_add(search, top);
	else if (shape)
		search_add_within(search, top, shape->shown);
	return shape != NULL;
}

/* The outermost directory of packages above `path`: npm's, or one of pnpm's two. Else NULL. */
static char *find_packages(const char *path)
{
	scoped_free char *found = NULL;

	if (!installation_is_package(path))
		return NULL;
	for (scoped_free char *above = path_parent(path); !text_equal(above, "/");
	     text_replace(&above, path_parent(above)))
		if (toolchain_matches("*/node_modules */.pnpm */v[0-9][0-9]/links", above))
			text_replace(&found, text_copy(above));
	return move_pointer(&found);
}

bool installation_is_package(const char *path)
{
	return strstr(path, "/node_modules/") != NULL;
}

/* `npm install -g` gives each package its own dependencies. The other managers share them. */
static bool add_packages(struct toolchain_search *search, const char *path)
{
	scoped_free char *packages = find_packages(path);

	if (!packages)
		return false;
	if (toolchain_matches("*/lib/node_modules", packages)) {
		const char *name = path_relative(path, packages);
		const char *last =
			name[0] == '@' && strchr(name, '/') ? strchr(name, '/') + 1 : name;

		text_replace(&packages,
			     text_format("%.*s", (int)(strchrnul(last, '/') - path), path));
	}
	/* A package that is itself a link leads to a working copy. */
	if (!text_equal(packages, path))
		search_add_within(search, packages, ".");
	return true;
}

/* What `npm link` leads to. */
static bool add_linked_package(struct toolchain_search *search, const char *directory)
{
	for (scoped_free char *top = text_copy(directory); !is_shared(search, top);
	     text_replace(&top, path_parent(top))) {
		if (!toolchain_has(top, "package.json"))
			continue;
		search_add_within(search, top,
				  "{package.json,bin,build,dist,lib,node_modules,src}");
		return true;
	}
	return false;
}

/* One archive was unpacked there, as in `versions/1.2.3` or `zig-linux-0.14.1`. */
static bool is_release(const char *directory)
{
	return toolchain_matches("*[0-9].[0-9]*", basename(directory)) &&
	       !toolchain_has(directory, ".git");
}

/* Whether an installer keeps its releases there, so that the operator puts no files among them. */
static bool is_managed(const char *release, const char *program)
{
	scoped_free char *above = path_parent(release);
	scoped_free char *higher = path_parent(above);

	return text_equal(basename(above), program) || text_equal(basename(higher), "installs") ||
	       toolchain_matches("versions releases v[0-9]", basename(above));
}

/* Its libraries bear its name, or that name without a version. */
static void add_own_libraries(struct toolchain_search *search, const char *prefix,
			      const char *directories, const char *program)
{
	const size_t length = strcspn(program, "0123456789.");
	scoped_free char *stem = must_have(strndup(program, length));
	scoped_free char *quoted = glob_quote(stem);
	scoped_free char *pattern = text_format("%s/%s{,[0-9]*,-*}", directories, quoted);

	if (length > 0)
		search_add_within(search, prefix, pattern);
}

/* Without headers, `bin` may as well be a directory of the operator's scripts. */
static void add_prefix(struct toolchain_search *search, const char *prefix, const char *program,
		       bool is_named)
{
	const bool is_checkout = toolchain_has(prefix, ".git");

	if (is_shared(search, prefix)) {
		add_own_libraries(search, prefix, "{lib,libexec}", program);
	} else if (!is_checkout && toolchain_has(prefix, "include")) {
		search_add_within(search, prefix, PREFIX);
	} else if (!is_checkout || is_named) {
		search_add_within(search, prefix, "{lib,lib64,libexec}");
		add_own_libraries(search, prefix, "share", program);
	}
}

static void add_unmarked(struct toolchain_search *search, const char *program, bool is_named)
{
	const char *name = basename(program);
	scoped_free char *directory = path_parent(program);
	const bool is_in_bin = toolchain_matches("bin sbin libexec dist", basename(directory));
	scoped_free char *top = is_in_bin ? path_parent(directory) : text_copy(directory);
	const bool is_own = is_release(top) && !is_shared(search, top);

	if (is_own && is_managed(top, name) && !(is_in_bin && toolchain_has(top, "lib")))
		search_add_within(search, top, ".");
	else if (is_own && (is_managed(top, name) || text_starts(basename(top), name)))
		search_add_directories(search, top, SETTINGS_AND_DATA);
	else if (is_in_bin)
		add_prefix(search, top, name, is_named);
}

void installation_add(struct toolchain_search *search, const struct resolution *route,
		      bool is_named)
{
	scoped_free char *directory = path_parent(route->end);
	bool is_linked = false;

	/* A virtual environment's interpreter is a link out of it. */
	for (size_t i = 0; i < route->links.count; i++) {
		scoped_free char *around = path_parent(route->links.items[i]);

		if (add_packages(search, route->links.items[i]))
			is_linked = true;
		else if (!installation_is_package(route->end))
			installation_add_around(search, around);
	}
	if (add_packages(search, route->end) || installation_add_around(search, directory) ||
	    (is_linked && is_named && add_linked_package(search, directory)))
		return;
	add_unmarked(search, route->end, is_named);
}
