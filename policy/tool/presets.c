#include "policy/tool/presets.h"

#include <errno.h>
#include <glob.h>
#include <string.h>
#include <sys/stat.h>

#include "base/glob.h"
#include "base/path.h"
#include "base/scoped.h"
#include "cli/helper.h"
#include "cli/name.h"
#include "policy/tool/read.h"
#include "protocol/policy_values.h"

static const char *const extensions[] = {"yaml", "yml"};
/* From the directory of `cordon`: as built, and as installed. */
static const char *const shipped[] = {"agents", "../share/cordon/agents"};

static char *own_directory(const char *home)
{
	const char *base = getenv("XDG_CONFIG_HOME");

	if (base && base[0] == '/')
		return path_join(base, "cordon/agents");
	return home ? path_join(home, ".config/cordon/agents") : NULL;
}

/* The operator's comes first, so that a copy there replaces one of cordon's. */
static void find_directories(const char *home, struct text_list *out, struct problem *problem)
{
	scoped_free char *cordon = helper_find_cordon(problem);
	scoped_free char *beside = cordon ? path_parent(cordon) : NULL;
	char *own = own_directory(home);

	if (own)
		text_list_add(out, own);
	for (size_t i = 0; beside && i < ARRAY_LENGTH(shipped); i++)
		text_list_add(out, path_join(beside, shipped[i]));
}

/* A link that leads nowhere counts, so that the operator's rules are never silently passed over. */
static char *find_file(const struct text_list *directories, const char *name)
{
	for (size_t i = 0; i < directories->count; i++) {
		for (size_t j = 0; j < ARRAY_LENGTH(extensions); j++) {
			scoped_free char *path =
				text_format("%s/%s.%s", directories->items[i], name, extensions[j]);

			if (lstat(path, &(struct stat){0}) == 0)
				return move_pointer(&path);
		}
	}
	return NULL;
}

static void list_names(const char *directory, struct text_list *names)
{
	scoped_free char *quoted = glob_quote(directory);
	scoped_free char *pattern = path_join(quoted, "*.{yaml,yml}");
	glob_t found = {0};

	glob(pattern, GLOB_BRACE, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		char *name = basename(found.gl_pathv[i]);

		*strrchr(name, '.') = '\0';
		text_list_add_once(names, name);
	}
	globfree(&found);
}

static int refuse_name(const struct text_list *directories, const char *name,
		       struct problem *problem)
{
	scoped_list names = {0};
	scoped_free char *known = text_copy("");

	for (size_t i = 0; i < directories->count; i++)
		list_names(directories->items[i], &names);
	if (names.count == 0)
		return problem_set(
			problem, -ENOENT,
			"cannot find the presets of --agent; build or install cordon again");
	for (size_t i = 0; i < names.count; i++)
		text_replace(&known, text_format("%s%s, ", known, names.items[i]));
	return problem_set(
		problem, -ENOENT,
		"--agent '%.100s' is unknown; choose %sor write a preset of your own in %s", name,
		known, directories->items[0]);
}

const char *preset_named_in(const struct wire_writer *values)
{
	const char *name = NULL;

	for (struct wire_reader in = {values->data, values->size, false};
	     in.left > 0 && !in.failed;) {
		const struct policy_value value = policy_value_get(&in);

		if (text_equal(value.key, "agent"))
			name = value.text;
	}
	return name;
}

int preset_read(const char *name, const char *home, struct wire_writer *out,
		struct problem *problem)
{
	scoped_list directories = {0};

	find_directories(home, &directories, problem);

	scoped_free char *path = name_is_valid(name) ? find_file(&directories, name) : NULL;

	if (!path)
		return refuse_name(&directories, name, problem);

	/* An agent runs a project's tools, and many of those fail on a .env that they cannot read.
	 */
	policy_value_put(out, &(struct policy_value){"--agent", "dotenv", "masked"});

	const int err = read_policy_file(path, home, out, problem);

	if (err == 0 && preset_named_in(out))
		return problem_set(
			problem, -EINVAL,
			"%s: a preset cannot name another; copy that one's lines, or give "
			"this file with --policy",
			path);
	return err;
}
