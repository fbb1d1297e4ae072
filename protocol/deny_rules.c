#include "protocol/deny_rules.h"

#include <string.h>

#include "base/scoped.h"

void seals_add(struct seals *seals, const char *written, const char *directory, const char *pattern)
{
	struct seal seal = {text_copy(written), text_copy(directory), text_copy(pattern),
			    glob_parse(pattern)};

	/* On a file system that folds case, any spelling reaches the file. */
	seal.glob.folds_case = true;
	seals->items = must_have(reallocarray(seals->items, seals->count + 1, sizeof(seal)));
	seals->items[seals->count++] = seal;
}

void seals_free(struct seals *seals)
{
	for (size_t i = 0; i < seals->count; i++) {
		free(seals->items[i].written);
		free(seals->items[i].directory);
		free(seals->items[i].pattern);
		glob_free(&seals->items[i].glob);
	}
	free(seals->items);
	*seals = (struct seals){0};
}

static bool covers(const struct seal *seal, const char *path)
{
	const size_t length = seal->directory[1] ? strlen(seal->directory) : 0;

	if (strncasecmp(path, seal->directory, length) != 0 ||
	    (path[length] && path[length] != '/'))
		return false;
	return !seal->pattern[0] ||
	       (path[length] && glob_covers(&seal->glob, path + length + 1, false));
}

const struct seal *seals_match(const struct seals *seals, const char *path)
{
	for (size_t i = 0; i < seals->count; i++)
		if (covers(&seals->items[i], path))
			return &seals->items[i];
	return NULL;
}

void seals_decode(struct wire_reader *in, struct seals *seals)
{
	for (uint32_t left = wire_get_u32(in); left > 0 && !in->failed; left--) {
		const char *written = wire_get_string(in);
		const char *directory = wire_get_string(in);
		const char *pattern = wire_get_string(in);

		in->failed |= directory[0] != '/';
		if (!in->failed)
			seals_add(seals, written, directory, pattern);
	}
}
