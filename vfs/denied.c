#include "vfs/denied.h"

#include <string.h>

const char *entry_host_path(const struct entry *entry, char *buffer, size_t size)
{
	char *start = buffer + size - 1;

	for (*start = '\0'; entry; entry = entry->parent->origin) {
		const size_t length = strlen(entry->name);

		if (length + 1 > (size_t)(start - buffer))
			return NULL;
		start = memcpy(start - length, entry->name, length);
		*--start = '/';
		if (entry->parent->id == ROOT_ID)
			return start;
	}
	return NULL;
}

bool seals_cover_entry(const struct seals *seals, const struct entry *entry)
{
	const struct mount *mount = entry->part ? entry->part : entry->parent->mount;
	char buffer[2 * PATH_MAX];

	/* A private home holds only what guests have put there. */
	if (seals->count == 0 || (mount->is_home && !mount->is_image))
		return false;

	const char *path = entry_host_path(entry, buffer, sizeof(buffer));

	return !path || seals_match(seals, path);
}

const struct entry *seals_cover_copy(const struct seals *seals, const struct entry *entry,
				     const struct node *node)
{
	const struct entry *origin = node->origin;
	const struct baseline *replaced = entry->baseline;

	if (origin && seals_cover_entry(seals, origin))
		return origin;
	/* Editors write a new file, and rename it over the old one. */
	return replaced && !replaced->sealed && seals_cover_entry(seals, entry) ? entry : NULL;
}
