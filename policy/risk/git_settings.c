#include "policy/risk/git_settings.h"

#include <fnmatch.h>
#include <string.h>

#define TRUTHS "true|false|yes|no|on|off|1|0"
#define BOOLEAN "@(" TRUTHS ")"
#define NUMBER "[0-9]?([0-9])?([0-9])?([0-9])?([0-9])?([0-9])"
#define REBASE "@(" TRUTHS "|merges|interactive)"
#define ANY_TEXT "*"

enum {
	LONGEST_VALUE = 4096
};

/*
 * Patterns for fnmatch(3), with its extended forms. The values are narrow because Git refuses to
 * start when it meets one that it does not know. The first row whose key matches counts.
 */
static const struct known_setting {
	const char *key;
	const char *value;
	enum setting_class class;
} known_settings[] = {
	{"branch.*.remote", ANY_TEXT, SETTING_IS_UPSTREAM},
	{"branch.*.merge", "refs/*", SETTING_IS_UPSTREAM},
	{"branch.*.rebase", REBASE, SETTING_IS_HARMLESS},
	{"branch.*.@(description|vscode-merge-base)", ANY_TEXT, SETTING_IS_HARMLESS},
	{"branch.autosetuprebase", "@(never|local|remote|always)", SETTING_IS_HARMLESS},
	{"user.@(name|email)", ANY_TEXT, SETTING_IS_PERSONAL},
	/* To switch signing on would run a program. */
	{"@(commit|tag).gpgsign", "@(false|no|off|0)", SETTING_IS_PERSONAL},

	{"advice.*", BOOLEAN, SETTING_IS_HARMLESS},
	{"color.@(ui|branch|diff|status)", "@(" TRUTHS "|auto|always|never)", SETTING_IS_HARMLESS},
	{"commit.verbose", BOOLEAN, SETTING_IS_HARMLESS},
	{"core.autocrlf", "@(" TRUTHS "|input)", SETTING_IS_HARMLESS},
	{"core.eol", "@(lf|crlf|native)", SETTING_IS_HARMLESS},
	{"core.safecrlf", "@(" TRUTHS "|warn)", SETTING_IS_HARMLESS},
	{"core.@(filemode|longpaths|preloadindex|quotepath)", BOOLEAN, SETTING_IS_HARMLESS},
	{"diff.algorithm", "@(default|myers|minimal|patience|histogram)", SETTING_IS_HARMLESS},
	{"diff.renames", "@(" TRUTHS "|copy|copies)", SETTING_IS_HARMLESS},
	{"@(diff|merge).renamelimit", NUMBER, SETTING_IS_HARMLESS},
	{"gc.auto", NUMBER, SETTING_IS_HARMLESS},
	{"init.defaultbranch", ANY_TEXT, SETTING_IS_HARMLESS},
	{"lfs.repositoryformatversion", "0", SETTING_IS_HARMLESS},
	{"lfs.*.access", "@(basic|none|negotiate|ntlm)", SETTING_IS_HARMLESS},
	{"lfs.?(*.)locksverify", BOOLEAN, SETTING_IS_HARMLESS},
	{"log.@(abbrevcommit|follow)", BOOLEAN, SETTING_IS_HARMLESS},
	{"maintenance.auto", "@(false|no|off|0)", SETTING_IS_HARMLESS},
	{"merge.conflictstyle", "@(merge|diff3|zdiff3)", SETTING_IS_HARMLESS},
	{"@(merge|pull).ff", "@(" TRUTHS "|only)", SETTING_IS_HARMLESS},
	{"pull.rebase", REBASE, SETTING_IS_HARMLESS},
	{"rebase.@(autosquash|autostash)", BOOLEAN, SETTING_IS_HARMLESS},
	{"rerere.enabled", BOOLEAN, SETTING_IS_HARMLESS},
	{"status.@(branch|short|showstash)", BOOLEAN, SETTING_IS_HARMLESS},
};

static const struct known_setting *find_known(const char *key)
{
	for (size_t i = 0; i < ARRAY_LENGTH(known_settings); i++) {
		if (fnmatch(known_settings[i].key, key, FNM_EXTMATCH) == 0)
			return &known_settings[i];
	}
	return NULL;
}

/* Git prints these values as they are. */
static bool is_printable(const char *text)
{
	for (const unsigned char *next = (const unsigned char *)text; *next; next++) {
		if ((*next < ' ' && *next != '\n' && *next != '\t') || *next == 0x7f ||
		    (*next == 0xc2 && next[1] < 0xa0))
			return false;
	}
	return strlen(text) <= LONGEST_VALUE;
}

static enum setting_class classify_upstream(const struct config_file *file, const char *key,
					    const char *value)
{
	scoped_free char *branch = config_key_subsection(key);
	scoped_free char *namesake = text_format("refs/heads/%s", branch);
	scoped_free char *url = text_format("remote.%s.url", value);
	const bool is_remote = text_equal(strrchr(key, '.'), ".remote");

	/* Git takes the name of a remote that it does not know for a URL or a path. */
	if (config_file_has(file, key) ||
	    (is_remote && !text_equal(value, ".") && !config_file_has(file, url)))
		return SETTING_IS_RISKY;
	/* That is where a branch with no upstream is pushed anyway. */
	return text_equal(value, is_remote ? "origin" : namesake) ? SETTING_IS_HARMLESS
								  : SETTING_IS_UPSTREAM;
}

enum setting_class git_setting_classify(const struct config_file *file, const char *key,
					const char *value)
{
	const struct known_setting *known = is_printable(key) ? find_known(key) : NULL;

	if (!known ||
	    (value && (!is_printable(value) || fnmatch(known->value, value, FNM_EXTMATCH) != 0)))
		return SETTING_IS_RISKY;
	return value && known->class == SETTING_IS_UPSTREAM ? classify_upstream(file, key, value)
							    : known->class;
}

static size_t skip_keys(const struct config_file *file, size_t index, const struct text_list *keys)
{
	while (index < file->entries.count && text_list_has(keys, file->entries.items[index].key))
		index++;
	return index;
}

/* The order counts, since an included file overrides only what comes before it. */
static bool keeps_order(const struct config_file *before, const struct config_file *after,
			const struct text_list *changed)
{
	size_t left = skip_keys(before, 0, changed);
	size_t right = skip_keys(after, 0, changed);

	while (left < before->entries.count && right < after->entries.count &&
	       text_equal(before->entries.items[left].key, after->entries.items[right].key)) {
		left = skip_keys(before, left + 1, changed);
		right = skip_keys(after, right + 1, changed);
	}
	return left == before->entries.count && right == after->entries.count;
}

bool git_settings_change_is_harmless(const struct config_file *before,
				     const struct config_file *after)
{
	scoped_list keys = {0};
	bool is_harmless = config_files_compare(before, after, &keys);

	for (size_t i = 0; is_harmless && i < keys.count; i++) {
		scoped_list values = {0};

		config_file_values(after, keys.items[i], &values);

		const enum setting_class class = git_setting_classify(
			before, keys.items[i], values.count ? values.items[0] : NULL);

		is_harmless = values.count <= 1 && class != SETTING_IS_RISKY &&
			      (values.count > 0 || class != SETTING_IS_UPSTREAM);
	}
	return is_harmless && keeps_order(before, after, &keys);
}
