/* Reads only the names in gitformat-index(5). libgit2 is too large to link into this program. */
#include "mcp/files/tracked.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/path.h"
#include "base/scoped.h"
#include "base/wire.h"

enum {
	LARGEST_INDEX = 32 << 20,
	STATUS_BYTES = 40,
	SHA1_BYTES = 20,
	SHA256_BYTES = 32,
	ALIGNMENT = 8,
	FLAG_EXTENDED = 0x4000,
	LENGTH_MASK = 0xfff,
};

struct index_reader {
	struct wire_reader in;
	uint32_t version;
	size_t id_size;
	char path[PATH_MAX];
};

static uint32_t get_number(struct wire_reader *in, size_t size)
{
	uint32_t number = 0;

	while (size-- > 0)
		number = number << 8 | wire_get_u8(in);
	return number;
}

/* Version 4 says how much to cut off the path before. */
static size_t get_kept_length(struct index_reader *reader)
{
	const size_t length = strlen(reader->path);
	uint8_t byte = wire_get_u8(&reader->in);
	size_t cut = byte & 0x7f;

	while ((byte & 0x80) && cut <= length) {
		byte = wire_get_u8(&reader->in);
		cut = (cut + 1) << 7 | (byte & 0x7f);
	}
	reader->in.failed |= cut > length;
	return cut > length ? 0 : length - cut;
}

static bool get_entry(struct index_reader *reader)
{
	struct wire_reader *in = &reader->in;
	const size_t before = in->left;

	wire_get_raw(in, STATUS_BYTES + reader->id_size);

	const uint32_t flags = get_number(in, 2);

	get_number(in, flags & FLAG_EXTENDED ? 2 : 0);

	size_t length = reader->version == 4 ? get_kept_length(reader) : 0;

	while (length < PATH_MAX && (reader->path[length] = (char)wire_get_u8(in)))
		length++;
	if (reader->version < 4)
		wire_get_raw(in, (ALIGNMENT - (before - in->left) % ALIGNMENT) % ALIGNMENT);
	return !in->failed && length == (flags & LENGTH_MASK);
}

static bool parse(const char *bytes, size_t size, size_t id_size, struct text_list *out)
{
	struct index_reader reader = {{(const uint8_t *)bytes, size, false}, .id_size = id_size};
	size_t path_bytes = 0;

	wire_get_raw(&reader.in, strlen("DIRC"));
	reader.version = get_number(&reader.in, 4);
	for (uint32_t left = get_number(&reader.in, 4); left > 0; left--) {
		if (!get_entry(&reader) || (path_bytes += strlen(reader.path)) > LARGEST_INDEX) {
			text_list_free(out);
			return false;
		}
		text_list_add(out, text_copy(reader.path));
	}
	return true;
}

static ssize_t read_file(const char *directory, const char *name, char **out)
{
	scoped_free char *path = path_join(directory, name);
	scoped_fd file = HOST_FD_NONE;
	const int err = host_fd_open(path, O_RDONLY | O_NONBLOCK, &file);

	return err < 0 ? err : host_fd_read_all(file, LARGEST_INDEX, out);
}

/* In a submodule or a linked worktree, `.git` is a file that names it. */
static char *find_repository(const char *top)
{
	scoped_free char *text = NULL;

	if (read_file(top, ".git", &text) < 0 || !text_starts(text, "gitdir: "))
		return path_join(top, ".git");

	char *place = text + strlen("gitdir: ");

	place[strcspn(place, "\r\n")] = '\0';
	return *place == '/' ? text_copy(place) : path_join(top, place);
}

/* With the wrong size of id, the lengths of the names do not agree. */
static void load(struct tracked *tracked)
{
	scoped_free char *repository = find_repository(tracked->top);
	scoped_free char *bytes = NULL;
	const ssize_t size = read_file(repository, "index", &bytes);

	tracked->is_loaded = true;
	if (size > 0 && text_starts(bytes, "DIRC") &&
	    !parse(bytes, (size_t)size, SHA1_BYTES, &tracked->paths))
		parse(bytes, (size_t)size, SHA256_BYTES, &tracked->paths);
}

void tracked_free(struct tracked *tracked)
{
	text_list_free(&tracked->paths);
}

char *tracked_find_top(const char *directory)
{
	for (scoped_free char *top = text_copy(directory);; text_replace(&top, path_parent(top))) {
		scoped_free char *mark = path_join(top, ".git");

		if (access(mark, F_OK) == 0)
			return move_pointer(&top);
		if (text_equal(top, "/"))
			return NULL;
	}
}

static int compare_whole(const void *key, const void *item)
{
	return strcmp(key, *(char *const *)item);
}

static int compare_start(const void *key, const void *item)
{
	return strncmp(key, *(char *const *)item, strlen(key));
}

bool tracked_has(struct tracked *tracked, const char *path, bool is_directory)
{
	const char *top = tracked->top;

	if (!top)
		return false;
	if (!tracked->is_loaded)
		load(tracked);

	const struct text_list *paths = &tracked->paths;
	const char *name = path + strlen(top) + !text_equal(top, "/");
	scoped_free char *start = text_format("%s/", name);

	if (paths->count == 0)
		return false;
	return bsearch(name, (void *)paths->items, paths->count, sizeof(char *), compare_whole) ||
	       (is_directory &&
		bsearch(start, (void *)paths->items, paths->count, sizeof(char *), compare_start));
}
