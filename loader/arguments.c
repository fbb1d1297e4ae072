#include "loader/arguments.h"

#include <stddef.h>

#include "protocol/git_role.h"

static bool is(const char *word, const char *expected)
{
	while (*word && *word == *expected) {
		word++;
		expected++;
	}
	return *word == *expected;
}

/* These options come before the command, and have their value in the next word; see git(1). */
static bool takes_value(const char *option)
{
	return is(option, "-C") || is(option, "-c") || is(option, "--git-dir") ||
	       is(option, "--work-tree") || is(option, "--namespace") ||
	       is(option, "--config-env") || is(option, "--attr-source");
}

static bool only_asks_for_refresh(const char *const *words)
{
	for (; *words; words++) {
		if (!is(*words, "--refresh") && !is(*words, "-q") &&
		    !is(*words, "--ignore-submodules"))
			return false;
	}
	return true;
}

/* `words` are those after the program's name. */
static enum vfs_git_role git_role_of(const char *const *words)
{
	while (*words && **words == '-')
		words += takes_value(*words) && words[1] ? 2 : 1;

	const char *command = *words ? *words++ : "";

	if (is(command, "status"))
		return VFS_GIT_STATUS;
	if (is(command, "clean"))
		return VFS_GIT_CLEAN;
	if (is(command, "repack") || is(command, "prune") || is(command, "prune-packed"))
		return VFS_GIT_REPACK;
	if (is(command, "diff") || is(command, "describe") ||
	    (is(command, "update-index") && only_asks_for_refresh(words)))
		return VFS_GIT_REFRESH;
	return VFS_GIT;
}

/* The words lie one after the other. */
static const char *end_of(const char *const *words)
{
	while (words[1])
		words++;

	const volatile char *end = *words;

	while (*end++)
		continue;
	return (const char *)end;
}

void arguments_take_notes(const char *const *words, struct loader_plan *plan)
{
	plan->notes.git_role = git_role_of(words + 1);
	if (plan->prefix_count == 0)
		return;
	plan->notes.arguments = (uint64_t)words[0];
	plan->notes.arguments_size = (uint32_t)(end_of(words) - words[0]);
}
