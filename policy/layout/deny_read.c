/* Turns the patterns of --deny-read into rules on the host's paths, which have no links in them. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "base/readdir.h"
#include "base/scoped.h"
#include "policy/layout/builder.h"

#define WILDCARDS "*?[\\"
#define SEPARATORS ",;|\r\n"
#define PADDING " \t\"'"

static void deny_path(struct layout *layout, const char *written, const char *path)
{
	scoped_resolution resolution = {0};

	path_resolve(path, &resolution);
	deny_rules_add(&layout->deny_rules, written, resolution.end, "");
}

static bool is_system_file(const struct layout *layout, const char *path)
{
	const struct view_part *part = layout_part_at(layout, path);

	return part && part->kind == VIEW_SYSTEM;
}

/* A search for the matches of a pattern that are links, or that lie behind one. */
struct link_search {
	const char *directory;
	char *name;	  /* the pattern's first component */
	const char *rest; /* what follows its slash, or NULL */
	bool is_behind_link;
	struct text_list *found;
};

/* NOLINTBEGIN(misc-no-recursion): once for each component of the pattern. */
static void find_links(const char *directory, const char *pattern, bool is_behind_link,
		       struct text_list *found);

/* A directory may have very many plain files, so these cost neither a call nor a match. */
static int visit_name(void *self, const struct dir_name *entry)
{
	const struct link_search *search = self;
	const bool may_be_link = entry->type == DT_LNK || entry->type == DT_UNKNOWN;
	struct stat status;

	if (!(may_be_link || (search->rest ? entry->type == DT_DIR : search->is_behind_link)) ||
	    text_equal(entry->name, ".") || text_equal(entry->name, "..") ||
	    fnmatch(search->name, entry->name, 0) != 0)
		return 0;

	scoped_free char *path = path_join(search->directory, entry->name);
	const bool is_linked =
		search->is_behind_link ||
		(may_be_link && lstat(path, &status) == 0 && S_ISLNK(status.st_mode));

	if (search->rest && search->rest[0])
		find_links(path, search->rest, is_linked, search->found);
	else if (is_linked &&
		 (!search->rest || (stat(path, &status) == 0 && S_ISDIR(status.st_mode))))
		text_list_add(search->found, move_pointer(&path));
	return 0;
}

static void find_links(const char *directory, const char *pattern, bool is_behind_link,
		       struct text_list *found)
{
	const size_t length = strcspn(pattern, "/");
	const char *rest =
		pattern[length] ? pattern + length + strspn(pattern + length, "/") : NULL;
	scoped_free char *name = must_have(strndup(pattern, length));
	struct link_search search = {directory, name, rest, is_behind_link, found};
	scoped_fd opened = HOST_FD_NONE;

	if (!strpbrk(name, WILDCARDS))
		visit_name(&search, &(struct dir_name){.name = name, .type = DT_UNKNOWN});
	else if (host_fd_open(directory, O_RDONLY | O_DIRECTORY, &opened) == 0)
		readdir_each(opened, visit_name, &search);
}
/* NOLINTEND(misc-no-recursion) */

/* Whoever denies a name that is a link means what it leads to. */
static void deny_link_ends(struct layout *layout, const char *written, const char *directory,
			   const char *pattern)
{
	scoped_list found = {0};

	find_links(directory, pattern, false, &found);
	for (size_t i = 0; i < found.count; i++) {
		scoped_resolution resolution = {0};
		struct stat status;

		if (lstat(found.items[i], &status) < 0 ||
		    path_resolve(found.items[i], &resolution) < 0)
			continue;
		if (strchr(written, '/') || !is_system_file(layout, resolution.end))
			deny_rules_add(&layout->deny_rules, written, resolution.end, "");
	}
}

static int deny_below(struct layout_builder *builder, const char *written, const char *start,
		      const char *pattern)
{
	scoped_free char *literal = path_join(start, pattern);
	const char *rest = strpbrk(pattern, WILDCARDS);
	scoped_resolution resolution = {0};

	/* A name such as [id].js may be meant as it is spelled. */
	deny_path(builder->layout, written, literal);
	if (!rest)
		return 0;
	while (rest > pattern && rest[-1] != '/')
		rest--;

	scoped_free char *anchored = text_format("/%s", rest);
	scoped_free char *closed = text_format("/%s/", rest);

	if (strstr(closed, "/../") || strstr(closed, "/./"))
		return problem_set(builder->problem, -EINVAL,
				   "--deny-read '%s' has '.' or '..' after a wildcard, and would "
				   "match nothing; write the path without them",
				   written);
	literal[strlen(literal) - strlen(rest)] = '\0';
	path_resolve(literal, &resolution);
	deny_rules_add(&builder->layout->deny_rules, written, resolution.end, anchored);
	deny_link_ends(builder->layout, written, resolution.end, rest);
	return 0;
}

/* The names above the target do not count, or `tmp` would cover every project in /tmp. */
static void deny_name_in(struct layout *layout, const char *name, const struct view_part *part)
{
	scoped_glob glob = glob_parse(name);
	scoped_free char *literal = glob_quote(name);
	const bool is_shown = part->kind == VIEW_SHOWN;

	if (!is_shown && part->kind != VIEW_TARGET && part->kind != VIEW_REPOSITORY)
		return;
	glob.folds_case = true;
	if (is_shown && !layout_target_shows(layout, part->path) &&
	    glob_covers(&glob, part->path + 1, true))
		deny_rules_add(&layout->deny_rules, name, part->path, "");
	deny_rules_add(&layout->deny_rules, name, part->path, name);
	if (!text_equal(literal, name))
		deny_rules_add(&layout->deny_rules, name, part->path, literal);
}

static bool is_bare_name(const char *pattern)
{
	const char *slash = strchr(pattern, '/');

	return pattern[0] != '/' && (!slash || !slash[1]) &&
	       strspn(pattern, ".") < strcspn(pattern, "/") && !text_equal(pattern, "~") &&
	       !text_equal(pattern, "~/");
}

/* To git, a leading slash means the top of the project. */
static bool is_meant_for_target(const struct layout *layout, const char *written)
{
	scoped_free char *top = text_format("/%.*s", (int)strcspn(written + 1, "/"), written + 1);
	scoped_free char *in_target =
		text_format("%s%s", layout->target ? layout->target : "", top);

	return access(top, F_OK) < 0 && !layout_part_at(layout, top) &&
	       access(in_target, F_OK) == 0;
}

static int add_pattern(struct layout_builder *builder, const char *written)
{
	struct layout *layout = builder->layout;
	int err = 0;

	if (written[0] == '/' && is_meant_for_target(layout, written))
		return problem_set(
			builder->problem, -EINVAL,
			"--deny-read '%s' is a path of the host, which has nothing there; "
			"for the target's, write .%s",
			written, written);
	if (written[0] == '/')
		return deny_below(builder, written, "/", written + 1);
	if (text_equal(written, "~") || text_starts(written, "~/")) {
		for (size_t i = 0; i < layout->homes.count && err == 0; i++)
			err = deny_below(builder, written, layout->homes.items[i],
					 written[1] ? written + 2 : "");
		return err;
	}
	if (is_bare_name(written)) {
		for (size_t i = 0; i < layout->count; i++)
			deny_name_in(layout, written, &layout->parts[i]);
		if (layout->target)
			deny_link_ends(layout, written, layout->target, written);
		return 0;
	}
	if (!layout->target)
		return problem_set(builder->problem, -EINVAL,
				   "--deny-read '%s' is relative to the target, and there is none; "
				   "start it with / or ~/",
				   written);
	return deny_below(builder, written, layout->target, written);
}

static bool names_something(const struct layout *layout, const char *word)
{
	scoped_free char *in_target = path_join(layout->target ? layout->target : "/", word);

	return strpbrk(word, "*?") || strchr("/~.", word[0]) || access(in_target, F_OK) == 0;
}

/* A name may have blanks in it, so they separate patterns only if each word looks like one. */
static void split_at_blanks(const struct layout *layout, const char *piece, struct text_list *out)
{
	scoped_free char *copy = text_copy(piece);
	scoped_list words = {0};
	char *rest = NULL;

	for (char *word = strtok_r(copy, " \t", &rest); word; word = strtok_r(NULL, " \t", &rest)) {
		if (!names_something(layout, word))
			return;
		text_list_add(&words, text_copy(word));
	}
	for (size_t i = 0; i < words.count; i++)
		text_list_add(out, text_copy(words.items[i]));
}

/* People write several patterns in one value. Taken as one, it would silently protect nothing. */
static void split_list(const struct layout *layout, const char *written, struct text_list *out)
{
	scoped_free char *copy = text_copy(written);
	char *rest = NULL;

	for (char *piece = strtok_r(copy, SEPARATORS, &rest); piece;
	     piece = strtok_r(NULL, SEPARATORS, &rest)) {
		piece += strspn(piece, PADDING);
		for (char *end = strchr(piece, '\0'); end > piece && strchr(PADDING, end[-1]);
		     end--)
			end[-1] = '\0';
		if (*piece)
			text_list_add(out, text_copy(piece));
		split_at_blanks(layout, piece, out);
	}
}

/* Guests see the files of a root directory under other paths than the host does. */
static void repeat_in_image(struct layout *layout)
{
	for (size_t i = 0, count = layout->deny_rules.count; i < count; i++) {
		const struct deny_rule rule = layout->deny_rules.items[i];

		if (!path_within(rule.directory, layout->system_root))
			continue;

		const char *inside = rule.directory + strlen(layout->system_root);

		if (*inside || *rule.pattern)
			deny_rules_add(&layout->deny_rules, rule.written, *inside ? inside : "/",
				       rule.pattern);
	}
}

int layout_add_deny_rules(struct layout_builder *builder)
{
	const struct text_list *given = &builder->policy->deny_read;
	scoped_list patterns = {0};
	int err = 0;

	for (size_t i = 0; i < given->count && err == 0; i++) {
		text_list_free(&patterns);
		text_list_add(&patterns, text_copy(given->items[i]));
		split_list(builder->layout, given->items[i], &patterns);
		for (size_t j = 0; j < patterns.count && err == 0; j++)
			if (j == 0 || !text_equal(patterns.items[j], patterns.items[j - 1]))
				err = add_pattern(builder, patterns.items[j]);
	}
	if (builder->layout->system_root)
		repeat_in_image(builder->layout);
	return err;
}

const char *layout_denying_rule(const struct layout *layout, const char *path)
{
	const struct deny_rule *rule = deny_rules_match(&layout->deny_rules, path);

	return rule ? rule->written : NULL;
}
