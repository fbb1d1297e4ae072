/* gitrepository-layout(5) describes these files. */
#include "state/worktree.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/scoped.h"

#define GIT_FILE_PREFIX "gitdir: "

enum {
	LARGEST_FILE = 1 << 20
};

/* The text of a regular file, or NULL. */
static char *read_file(const char *directory, const char *name, size_t limit)
{
	scoped_free char *path = path_join(directory, name);
	scoped_free char *text = NULL;
	scoped_fd file = HOST_FD_NONE;
	struct stat status;

	if (stat(path, &status) < 0 || !S_ISREG(status.st_mode) ||
	    host_fd_open(path, O_RDONLY | O_NONBLOCK, &file) < 0 ||
	    host_fd_read_all(file, limit, &text) < 0)
		return NULL;
	return move_pointer(&text);
}

static char *absolute(const char *directory, const char *path)
{
	return *path == '/' ? text_copy(path) : path_join(directory, path);
}

/* The path in a one-line file of git's, which may be relative to the file's directory; or NULL. */
static char *read_pointer(const char *directory, const char *name, const char *prefix)
{
	scoped_free char *text = read_file(directory, name, PATH_MAX);

	if (!text || !text_starts(text, prefix))
		return NULL;

	char *pointer = text + strlen(prefix);

	for (char *end = strchr(pointer, '\0'); end > pointer && strchr("\r\n", end[-1]); end--)
		end[-1] = '\0';
	return absolute(directory, pointer);
}

/* Where `path`, which may be NULL, leads; or NULL. */
static char *end_of(const char *path)
{
	scoped_resolution resolution = {0};

	return path && path_resolve(path, &resolution) == 0 ? move_pointer(&resolution.end) : NULL;
}

static bool owns(const char *directory, const char *name, mode_t type)
{
	scoped_free char *path = path_join(directory, name);
	struct stat status;

	return stat(path, &status) == 0 && (status.st_mode & S_IFMT) == type &&
	       (status.st_uid == geteuid() || geteuid() == 0);
}

static bool is_own_repository(const char *path)
{
	return owns(path, ".", S_IFDIR) && owns(path, "HEAD", S_IFREG) &&
	       owns(path, "objects", S_IFDIR) && owns(path, "refs", S_IFDIR);
}

/* Takes the quotes and backslashes out of a value, and the comment and blanks after it. */
static void unquote(char *value)
{
	char *out = value;
	char *end = value;
	bool is_quoted = false;

	for (const char *in = value; *in && (is_quoted || !strchr("#;", *in)); in++) {
		if (*in == '"') {
			is_quoted = !is_quoted;
			continue;
		}
		in += in[0] == '\\' && in[1];
		*out++ = *in;
		if (is_quoted || !strchr(" \t\r", *in))
			end = out;
	}
	*end = '\0';
}

/*
 * The value of `core.worktree`, in the form in which Git writes it; or NULL. Loading libgit2 would
 * slow every run in a submodule, and a form that is missed here only costs the operator an option.
 */
static char *read_core_worktree(const char *git_dir, const char *name)
{
	scoped_free char *text = read_file(git_dir, name, LARGEST_FILE);
	char *found = NULL;
	bool in_core = false;

	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		char *value = line + strspn(line, " \t");
		char *key = strsep(&value, "=");

		if (*key == '[')
			in_core = strncasecmp(key, "[core]", strlen("[core]")) == 0;
		key[strcspn(key, " \t")] = '\0';
		if (in_core && value && strcasecmp(key, "worktree") == 0)
			found = value + strspn(value, " \t");
	}
	if (found)
		unquote(found);
	return found && *found ? absolute(git_dir, found) : NULL;
}

/* A sparse checkout moves the setting to the second file. */
static bool is_configured_for(const char *git_dir, const char *target)
{
	scoped_free char *named = read_core_worktree(git_dir, "config.worktree");

	if (!named)
		named = read_core_worktree(git_dir, "config");

	scoped_free char *end = end_of(named);

	/* An archive that was unpacked into a directory could make that pass for a repository. */
	return end && text_equal(end, target) && !path_within(target, git_dir);
}

/* The last name is not followed: a project could link its `.git` to that of another worktree. */
static bool is_registered_for(const char *git_dir, const char *target)
{
	scoped_free char *pointer = read_pointer(git_dir, "gitdir", "");
	scoped_free char *directory = pointer ? path_parent(pointer) : NULL;
	scoped_free char *end = end_of(directory);

	return end && text_equal(end, target) && text_equal(basename(pointer), ".git");
}

/* A `commondir` counts only where Git itself puts one. */
static char *common_directory(const char *git_dir)
{
	scoped_free char *pointer = read_pointer(git_dir, "commondir", "");

	if (!pointer)
		return text_copy(git_dir);

	scoped_free char *common = end_of(pointer);
	scoped_free char *parent = path_parent(git_dir);
	scoped_free char *worktrees = common ? path_join(common, "worktrees") : NULL;

	return worktrees && text_equal(worktrees, parent) ? move_pointer(&common) : NULL;
}

static bool follow_dot_git(const char *target, struct resolution *way)
{
	scoped_free char *dot_git = path_join(target, ".git");
	struct stat status;

	if (lstat(dot_git, &status) < 0 || S_ISDIR(status.st_mode))
		return false;

	scoped_free char *pointer = read_pointer(target, ".git", GIT_FILE_PREFIX);

	return path_resolve(pointer ? pointer : dot_git, way) == 0 && S_ISDIR(way->mode);
}

bool worktree_find(const char *target, struct worktree_link *out)
{
	if (!follow_dot_git(target, &out->way))
		return false;

	const char *git_dir = out->way.end;

	out->repository = common_directory(git_dir);
	if (!out->repository || !is_own_repository(out->repository))
		return false;
	out->names_target = text_equal(git_dir, out->repository)
				    ? is_configured_for(git_dir, target)
				    : is_registered_for(git_dir, target);
	return true;
}

void worktree_link_free(struct worktree_link *link)
{
	text_replace(&link->repository, NULL);
	resolution_free(&link->way);
}

bool worktree_link_counts(const struct worktree_link *link, const char *target,
			  const struct text_list *named)
{
	return !path_within(link->way.end, target) &&
	       (link->names_target || text_list_has(named, link->repository));
}

bool worktree_is_object_directory(const char *path)
{
	scoped_free char *end = end_of(path);

	return end && text_equal(basename(end), "objects") && owns(end, "pack", S_IFDIR);
}

/* `ends` has the directories that are known already, with their links resolved. */
static bool add_alternates(const char *objects, struct text_list *ends, struct text_list *out)
{
	scoped_free char *text = read_file(objects, "info/alternates", LARGEST_FILE);

	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		scoped_free char *path = *line && *line != '#' ? absolute(objects, line) : NULL;
		scoped_free char *end = path ? realpath(path, NULL) : NULL;

		if (!end || text_list_has(ends, end))
			continue;
		if (out->count == MOST_ALTERNATES)
			return false;
		text_list_add(ends, move_pointer(&end));
		text_list_add(out, move_pointer(&path));
	}
	return true;
}

bool worktree_list_alternates(const char *repository, struct text_list *out)
{
	scoped_free char *objects = path_join(repository, "objects");
	scoped_list ends = {0};
	bool is_whole = add_alternates(objects, &ends, out);

	for (size_t i = 0; i < out->count && is_whole; i++)
		is_whole = add_alternates(out->items[i], &ends, out);
	return is_whole;
}
