#include "vfs/lower/denied.h"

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

bool deny_rules_cover_entry(const struct entry *entry)
{
	const struct mount *mount = entry_mount(entry);
	char buffer[2 * PATH_MAX];

	/* A private home holds only what guests have put there. */
	if (vfs.view.deny_rules.count == 0 || (mount->is_home && !mount->is_image))
		return false;

	const char *path = entry_host_path(entry, buffer, sizeof(buffer));

	return !path || deny_rules_match(&vfs.view.deny_rules, path);
}

const struct entry *deny_rules_cover_copy(const struct entry *entry, const struct node *node)
{
	const struct entry *origin = node->origin;
	const struct baseline *replaced = entry->baseline;

	if (origin && deny_rules_cover_entry(origin))
		return origin;
	/* Editors write a new file, and rename it over the old one. */
	return replaced && !replaced->withheld && deny_rules_cover_entry(entry) ? entry : NULL;
}
