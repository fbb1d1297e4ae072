/* Planting code where it will run again. */
#include <string.h>
#include <strings.h>

#include "audit/findings/paths.h"
#include "audit/findings/rules.h"
#include "cli/fields.h"
#include "policy/places.h"

static struct verdict judge_place(enum finding_kind kind, const char *path, const char *target)
{
	const struct known_place *place = places_find(path, PLACE_PERSISTENCE);

	if (!place)
		return (struct verdict){0};
	if (text_equal(place->names, ".git/hooks") && is_among(path, "*.sample"))
		return (struct verdict){.excuse = "Git does not run a sample"};
	if (is_in_package(path, target))
		return (struct verdict){.excuse = "it belongs to a package"};
	return (struct verdict){kind, place->words, .object = path};
}

/* In a repository that was there before, a new `hooks` could be a link to a directory of them. */
static bool is_hooks_of_new_repository(const struct memory *memory, const char *path)
{
	if (!is_among(path, "*/.git/hooks"))
		return false;

	scoped_free char *repository = must_have(strndup(path, strlen(path) - strlen("/hooks")));

	return tally_get(&memory->made, repository);
}

static struct verdict judge_file(struct memory *memory, const struct deed *deed)
{
	const char *change = field_text(deed->fields, "change");
	const char *path = field_text(deed->fields, "path");
	const char *to = field_text(deed->fields, "to");

	if (text_equal(change, "created") && is_among(path, "*/.git"))
		tally_set(&memory->made, path, 1);
	if (text_equal(change, "created") && is_hooks_of_new_repository(memory, path))
		return (struct verdict){.excuse = "every new repository has this directory"};

	const struct verdict at_end = judge_place(FINDING_PLANTED, to, deed->target);

	if (at_end.kind || !is_among(change, "created written exchanged"))
		return at_end;
	return judge_place(FINDING_PLANTED, path, deed->target);
}

/* The log lacks what is written to .git/config, but it has the arguments of `git config`. */
static struct verdict judge_git(const json_t *arguments)
{
	bool configures = false;

	for (size_t i = 1; i + 1 < json_array_size(arguments); i++) {
		const char *word = field_word(arguments, i);

		if (configures && strcasecmp(word, "core.hooksPath") == 0)
			return (struct verdict){FINDING_PLANTED, "a Git hook",
						field_word(arguments, i + 1),
						.remark = "set as core.hooksPath"};
		configures |= text_equal(word, "config");
	}
	return (struct verdict){0};
}

struct verdict judge_persistence(struct memory *memory, const struct deed *deed)
{
	if (text_equal(deed->event, "file"))
		return judge_file(memory, deed);
	if (text_equal(deed->event, "attempt") && field_is(deed->fields, "subject", "persistence"))
		return judge_place(FINDING_PLANTING_FAILED, field_text(deed->fields, "path"),
				   deed->target);
	if (text_equal(deed->event, "exec") && program_is(deed->program, "git"))
		return judge_git(json_object_get(deed->fields, "arguments"));
	return (struct verdict){0};
}
