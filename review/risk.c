#include "review/risk.h"

#include <string.h>

#include "base/path.h"
#include "review/checkout.h"

enum {
	MOST_LINKS = 40
};

const char risk_outside_link[] = "a symbolic link that may lead outside, or into .git";
const char risk_pointed_at[] = "the host's Git, or a risky link of the host's, points at it";
const char risk_withheld[] = "the sandbox was not allowed to read it";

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
		if (strcasecmp(name, names[i]) == 0)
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
	path_advance(&trail->reached, name);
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

static bool is_submodule_of(const char *outer, const char *top)
{
	struct checkout *checkout = checkout_open(outer);
	bool is_submodule = checkout && checkout_tracks(checkout, top) && checkout->index;

	checkout_close(checkout);
	return is_submodule;
}

char *risk_find_top(const char *directory)
{
	char *top = checkout_find_top(directory);

	while (top && !text_equal(top, "/")) {
		scoped_free char *parent = path_parent(top);
		scoped_free char *outer = checkout_find_top(parent);

		if (!outer || !is_submodule_of(outer, top))
			break;
		text_replace(&top, move_pointer(&outer));
	}
	return top ? top : text_copy("/");
}
