#include "review/risk.h"

#include <fnmatch.h>
#include <string.h>

#include "base/path.h"
#include "review/checkout.h"

enum {
	MOST_LINKS = 40
};

const char risk_in_git[] = "Git may act on it";
const char risk_outside_link[] = "a symbolic link that may lead outside, or into .git";
const char risk_pointed_at[] = "the host's Git, or a risky link of the host's, points at it";
const char risk_withheld[] = "the sandbox was not allowed to read it";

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
	{"refs/replace/*", ROLE_OTHER}, /* these make one object stand for another */
	{"refs/*.lock", ROLE_DISPOSABLE},
	{"refs/*", ROLE_REF},
	{"logs/*.lock", ROLE_DISPOSABLE},
	{"logs/*", ROLE_LOG},
	{"info/refs", ROLE_DISPOSABLE},
	{"*/*", ROLE_OTHER},
	{"packed-refs", ROLE_REF},
	{"HEAD", ROLE_HEAD},
	{"index", ROLE_INDEX},
	{"sharedindex.*", ROLE_MESSAGE},
	{"*_HEAD", ROLE_MESSAGE},
	{"*_MSG", ROLE_MESSAGE},
	{"*_EDITMSG", ROLE_MESSAGE},
	{"AUTO_MERGE", ROLE_MESSAGE},
	{"MERGE_MODE", ROLE_MESSAGE},
	{"MERGE_RR", ROLE_MESSAGE},
	{"*.lock", ROLE_DISPOSABLE},
	{"gc.pid", ROLE_DISPOSABLE},
	{"gc.log", ROLE_DISPOSABLE},
};

enum role role_in_repository(const char *path, bool is_directory)
{
	if (is_directory) {
		if (is_named(path, "objects"))
			return ROLE_OBJECT;
		if (is_named(path, "refs"))
			return ROLE_REF;
		return is_named(path, "logs") ? ROLE_LOG : ROLE_OTHER;
	}
	for (size_t i = 0; i < ARRAY_LENGTH(roles); i++) {
		int flags = roles[i].role == ROLE_OTHER ? FNM_CASEFOLD : 0;

		if (fnmatch(roles[i].pattern, path, flags) == 0)
			return roles[i].role;
	}
	return ROLE_OTHER;
}

static bool has_name(struct merged_tree *merged, const struct merged_file *directory,
		     const char *name)
{
	scoped_merged_file child = {0};

	return merged_child(merged, directory, name, &child) == 0 && child.mode;
}

bool risk_looks_like_repository(struct merged_tree *merged, const struct merged_file *directory)
{
	return has_name(merged, directory, "HEAD") &&
	       (has_name(merged, directory, "commondir") ||
		(has_name(merged, directory, "objects") && has_name(merged, directory, "refs")));
}

const char *risk_in_lookalike(const char *name)
{
	static const char *const names[] = {"HEAD", "commondir", "config", "config.worktree",
					    "hooks"};

	for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
		if (is_named(name, names[i]))
			return "Git would take its directory for a repository";
	}
	return NULL;
}

struct trail {
	struct merged_tree *merged;
	const struct merged_file *tree;
	const char *top;
	char *reached;
	char *left;
	unsigned links;
};

static void follow_link(struct trail *trail, const char *text)
{
	text_replace(&trail->reached,
		     text[0] == '/' ? text_copy("/") : path_parent(trail->reached));
	text_replace(&trail->left, text_format("%s/%s", text, trail->left));
	trail->links++;
}

/* Returns whether anything is there. `*text` stays NULL unless that is a link. */
static bool look_at(struct trail *trail, const struct merged_file *tree, char **text)
{
	scoped_merged_file found = {0};

	if (merged_below(trail->merged, tree, path_relative(trail->reached, trail->top), &found) ==
		    0 &&
	    S_ISLNK(found.mode))
		merged_read(trail->merged, &found, PATH_MAX, text);
	return found.mode != 0;
}

/* An apply may leave the host's version of any path, so the two trees must agree about the way. */
static bool pass_name(struct trail *trail)
{
	scoped_merged_file host = {.mode = S_IFDIR, .host = text_copy(trail->top)};
	scoped_free char *guests = NULL;
	scoped_free char *hosts = NULL;

	look_at(trail, trail->tree, &guests);
	if (look_at(trail, &host, &hosts) &&
	    (guests && hosts ? !text_equal(guests, hosts) : guests != hosts))
		return false;
	if (guests)
		follow_link(trail, guests);
	return true;
}

/* Returns false once it has stepped aside from the way down to the top. */
static bool take_step(struct trail *trail)
{
	size_t length = strcspn(trail->left, "/");
	scoped_free char *name = must_have(strndup(trail->left, length));

	text_replace(&trail->left, text_copy(trail->left + length + (trail->left[length] == '/')));
	if (!*name || text_equal(name, "."))
		return true;
	text_replace(&trail->reached, text_equal(name, "..") ? path_parent(trail->reached)
							     : path_join(trail->reached, name));
	if (!path_below(trail->reached, trail->top))
		return path_within(trail->top, trail->reached);
	return strcasecmp(name, ".git") != 0 && pass_name(trail);
}

/* A name that is missing is taken for a directory, and a loop leads nowhere. */
bool risk_link_escapes(struct merged_tree *merged, const struct merged_file *tree, const char *top,
		       const char *path, const char *text)
{
	struct trail trail = {merged, tree, top, text_copy(path), text_copy(""), 0};
	bool inside = true;

	follow_link(&trail, text);
	while (inside && *trail.left && trail.links <= MOST_LINKS)
		inside = take_step(&trail);
	inside = inside && (trail.links > MOST_LINKS || path_within(trail.reached, top));
	free(trail.reached);
	free(trail.left);
	return !inside;
}
