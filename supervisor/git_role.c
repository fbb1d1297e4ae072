#include "supervisor/git_role.h"

#include <string.h>

#include "base/scoped.h"
#include "base/text.h"

static const struct {
	const char *command;
	enum vfs_git_role role;
} roles[] = {
	{"status", VFS_GIT_STATUS},	  {"diff", VFS_GIT_REFRESH},  {"describe", VFS_GIT_REFRESH},
	{"clean", VFS_GIT_CLEAN},	  {"repack", VFS_GIT_REPACK}, {"prune", VFS_GIT_REPACK},
	{"prune-packed", VFS_GIT_REPACK},
};

/* Returns "" after the last. */
static const char *next_word(struct wire_reader *words)
{
	const size_t length = words->left ? strnlen((const char *)words->next, words->left) : 0;
	const char *word = wire_get_raw(words, length + 1);

	return word ? word : "";
}

/* These options come before the command, and have their value in the next word; see git(1). */
static bool takes_value(const char *option)
{
	return text_equal(option, "-C") || text_equal(option, "-c") ||
	       text_equal(option, "--git-dir") || text_equal(option, "--work-tree") ||
	       text_equal(option, "--namespace") || text_equal(option, "--config-env") ||
	       text_equal(option, "--attr-source");
}

static bool only_asks_for_refresh(struct wire_reader words)
{
	for (const char *word = next_word(&words); !words.failed; word = next_word(&words)) {
		if (!text_equal(word, "--refresh") && !text_equal(word, "-q") &&
		    !text_equal(word, "--ignore-submodules"))
			return false;
	}
	return true;
}

enum vfs_git_role git_role_of_command(const char *bytes, size_t size)
{
	struct wire_reader words = {(const uint8_t *)bytes, size, false};
	const char *word;

	next_word(&words);
	while (*(word = next_word(&words)) == '-') {
		if (takes_value(word))
			next_word(&words);
	}
	for (size_t i = 0; i < ARRAY_LENGTH(roles); i++) {
		if (text_equal(word, roles[i].command))
			return roles[i].role;
	}
	return text_equal(word, "update-index") && only_asks_for_refresh(words) ? VFS_GIT_REFRESH
										: VFS_GIT;
}
