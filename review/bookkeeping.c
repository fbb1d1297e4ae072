#include "review/bookkeeping.h"

#include <fnmatch.h>
#include <string.h>

#include "base/escape.h"
#include "base/glob.h"
#include "base/path.h"

/* Patterns for fnmatch(3), with its extended forms. */
#define AGENT_DIRECTORY ".@(claude|codex|gemini|opencode)"

/* From the agent's directory on. Each stands for everything below it too. */
static const char *const in_agent_directory[] = {
	".claude/settings.local.json",
	/* Claude Code itself tells Git to ignore these. */
	".claude/@(scheduled_tasks.lock|scheduled_tasks.json|checkpoints|mailbox|first-run)",
	".claude/@(agent-registry.json|agent-memory-local|assistant-daemon-state.json)",
	".claude/routines/.state",
	/* opencode installs its library for plugins whenever it starts. */
	".opencode/@(node_modules|package.json|package-lock.json|bun.lock|.gitignore)",
};

/* opencode's id for the project, and the place where Claude Code lists the files above. */
static const char *const in_git_directory[] = {"opencode", "info/exclude"};

enum {
	MOST_NAMED = 10
};

static bool matches(const char *pattern, const char *path)
{
	return fnmatch(pattern, path, FNM_EXTMATCH | FNM_PATHNAME) == 0;
}

static bool matches_any(const char *const patterns[], size_t count, const char *path)
{
	for (size_t i = 0; i < count; i++) {
		if (matches(patterns[i], path))
			return true;
	}
	return false;
}

static const struct delta *agent_directory_of(const struct delta *delta)
{
	while (delta->parent && !(delta->name[0] == '.' && matches(AGENT_DIRECTORY, delta->name)))
		delta = delta->parent;
	return delta->parent ? delta : NULL;
}

/* The path in one of Git's one-line files in the guest's directory, made absolute; or NULL. */
static char *read_pointer(struct review *review, const struct delta *directory, const char *name,
			  const char *prefix)
{
	scoped_merged_file file = {0};
	scoped_free char *text = NULL;

	if (merged_child(&review->merged, &directory->guest, name, &file) < 0 ||
	    !S_ISREG(file.mode) || file.withheld ||
	    merged_read(&review->merged, &file, PATH_MAX, &text) <= 0 || !text_starts(text, prefix))
		return NULL;
	text[strcspn(text, "\n")] = '\0';
	return resolve_from(directory->path, text + strlen(prefix));
}

static char *entry_of(struct review *review, const struct delta *worktree)
{
	return worktree->host.mode ? NULL : read_pointer(review, worktree, ".git", "gitdir: ");
}

/* Codex and opencode make their worktrees in the home, which no apply reaches. */
static bool is_entry_that_stays(struct review *review, const struct delta *delta,
				const char *inside)
{
	const char *target = review->sandbox->info.target;
	scoped_free char *git_file = !delta->host.mode && matches("worktrees/*", inside)
					     ? read_pointer(review, delta, "gitdir", "")
					     : NULL;

	return git_file && (!path_below(git_file, target) ||
			    fnmatch("?(*/)" AGENT_DIRECTORY "/*/.git",
				    path_relative(git_file, target), FNM_EXTMATCH) == 0);
}

/* Codex's own sandbox leaves an empty `.codex`, and a removed worktree an empty `worktrees`. */
static bool is_empty_remnant(const struct delta *delta, const char *from_agent)
{
	const bool is_empty = S_ISDIR(delta->guest.mode)
				      ? delta->end == delta->index + 1
				      : S_ISREG(delta->guest.mode) && delta->guest.size == 0;

	return is_empty && !delta->host.mode &&
	       (matches(AGENT_DIRECTORY, from_agent) ||
		matches(AGENT_DIRECTORY "/worktrees", from_agent));
}

static const struct delta *find_in_repository(struct review *review, struct delta *delta)
{
	const struct delta *repository = delta->repository;

	if (delta == repository || !S_ISDIR(repository->host.mode))
		return NULL;

	const char *inside = path_relative(delta->path, repository->path);

	delta->is_worktree = is_entry_that_stays(review, delta, inside);
	return delta->is_worktree ||
			       matches_any(in_git_directory, ARRAY_LENGTH(in_git_directory), inside)
		       ? repository
		       : NULL;
}

static const struct delta *find_in_working_tree(struct review *review, struct delta *delta)
{
	const struct delta *directory = strstr(delta->label, "/.") || delta->label[0] == '.'
						? agent_directory_of(delta)
						: NULL;

	if (!directory)
		return NULL;

	const char *from_agent = path_relative(delta->path, directory->parent->path);
	scoped_free char *entry = delta == directory ? NULL : entry_of(review, delta);

	delta->is_worktree = entry != NULL;
	return entry || is_empty_remnant(delta, from_agent) ||
			       matches_any(in_agent_directory, ARRAY_LENGTH(in_agent_directory),
					   from_agent)
		       ? directory
		       : NULL;
}

void bookkeeping_classify(struct review *review, struct delta *delta, struct checkout *checkout)
{
	if (!delta->parent)
		return;

	const struct delta *keeper = delta->parent->bookkeeping;

	if (!keeper)
		keeper = delta->repository ? find_in_repository(review, delta)
					   : find_in_working_tree(review, delta);
	/* What the project tracks is the project's, and so is a file that the guest moved here. */
	if (!keeper || delta->from || delta->to ||
	    (checkout && !delta->role && delta->host.mode &&
	     checkout_tracks(checkout, delta->path)))
		return;
	delta->bookkeeping = keeper;
	delta->is_worktree |= delta->parent->is_worktree;
	delta->ignored = true;
}

bool bookkeeping_is_worktree(const struct delta *delta)
{
	return delta->is_worktree && !delta->parent->is_worktree && delta->fate == FATE_KEEP;
}

void bookkeeping_rescue_heads(struct merger *merger)
{
	for_each_delta_below(delta, merger->review, merger->repository) {
		if (delta->bookkeeping != merger->repository || !bookkeeping_is_worktree(delta))
			continue;

		scoped_free char *name = text_format("worktrees/%s/HEAD", delta->name);
		scoped_free char *value = refs_value(merger->guest, name);
		git_oid id;

		if (value && objects_parse_id(merger->objects, value, &id) &&
		    !objects_on_host(merger->objects, &id))
			merger_rescue(merger, name, value);
	}
}

static char *option_for(const struct delta *delta)
{
	scoped_free char *pattern = glob_quote(delta->label);
	scoped_free char *word = escape_shell_word(pattern);

	return text_format(" --allow-risky %s", word);
}

static char *describe_worktree(struct review *review, const struct delta *worktree)
{
	scoped_free char *path = entry_of(review, worktree);
	const struct delta *entry = path ? delta_find(review, path) : NULL;
	scoped_free char *first = option_for(worktree);
	scoped_free char *second = entry ? option_for(entry) : text_copy("");

	return text_format("the worktree %s stays in the sandbox, with any work that is not "
			   "committed; take it with 'cordon apply %s%s%s'",
			   worktree->label, review->sandbox->name, first, second);
}

void bookkeeping_describe_worktrees(struct review *review, struct text_list *lines)
{
	size_t count = 0;

	for_each_delta(delta, review) {
		if (bookkeeping_is_worktree(delta) && !delta->repository && count++ < MOST_NAMED)
			text_list_add(lines, describe_worktree(review, delta));
	}
}
