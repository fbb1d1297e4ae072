#include "protocol/deny_rules.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "vfs/layer.h"

#define FILE_NAME "info.denied"

enum {
	MOST_BYTES = 64 << 20
};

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

void seals_encode(const struct seals *seals, struct wire_writer *out)
{
	wire_put_u32(out, (uint32_t)seals->count);
	for (size_t i = 0; i < seals->count; i++) {
		wire_put_string(out, seals->items[i].written);
		wire_put_string(out, seals->items[i].directory);
		wire_put_string(out, seals->items[i].pattern);
	}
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

int seals_save(const struct seals *seals, struct host_fd sandbox)
{
	scoped_writer out = {0};

	if (seals->count == 0)
		return unlinkat(sandbox.raw, FILE_NAME, 0) == 0 || errno == ENOENT ? 0
										   : last_error();
	seals_encode(seals, &out);
	return out.failed ? -ENOMEM : layer_store_file(sandbox, FILE_NAME, out.data, out.size);
}

int seals_load(struct host_fd sandbox, struct seals *seals)
{
	scoped_fd file = HOST_FD_NONE;
	scoped_free char *bytes = NULL;
	int err = host_fd_open_at(sandbox, FILE_NAME, O_RDONLY | O_NOFOLLOW | O_NONBLOCK, &file);
	ssize_t size = err < 0 ? err : host_fd_read_all(file, MOST_BYTES, &bytes);

	if (size < 0)
		return size == -ENOENT ? 0 : (int)size;

	struct wire_reader in = {(const uint8_t *)bytes, (size_t)size, false};

	seals_decode(&in, seals);
	return in.failed || in.left > 0 ? -EBADMSG : 0;
}
