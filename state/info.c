#include "state/info.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/number.h"
#include "base/replace.h"
#include "base/scoped.h"
#include "base/variables.h"
#include "base/wire.h"
#include "cli/name.h"
#include "layer/info_file.h"

#define FILE_NAME "info"
#define COMMAND_NAME "info.command"
#define SAVED_NAME "home.saved"
#define VERSION_KEY "cordon-sandbox"
#define LAST_FIELD "end"

enum {
	INFO_VERSION = 1,
	MOST_BYTES = 1 << 20,
};

static const struct {
	const char *key;
	size_t offset;
	bool is_path;
} texts[] = {
	{"target", offsetof(struct info, target), true},
	{"target_id", offsetof(struct info, target_id), false},
	{"repository", offsetof(struct info, repository), true},
	{"git_dir", offsetof(struct info, git_dir), true},
	{"command", offsetof(struct info, first_command), false},
	{"origin", offsetof(struct info, origin), false},
	{"home", offsetof(struct info, home), false},
	{"unsaved_home", offsetof(struct info, unsaved_home), true},
	{"guest_home", offsetof(struct info, guest_home), true},
};

static const struct {
	const char *key;
	size_t offset;
} lists[] = {
	{"apart", offsetof(struct info, apart)},
	{"shown", offsetof(struct info, shown)},
	{"toolchain", offsetof(struct info, toolchains)},
};

static struct text_list *list_at(const struct info *info, size_t index)
{
	return (struct text_list *)((char *)info + lists[index].offset);
}

static void take_list_item(char *field, struct info *info)
{
	for (size_t i = 0; i < ARRAY_LENGTH(lists); i++) {
		const char *value = environment_get((char *[]){field, NULL}, lists[i].key);

		if (value)
			text_list_add(list_at(info, i), text_copy(value));
	}
}

static char **text_at(const struct info *info, size_t index)
{
	return (char **)((char *)info + texts[index].offset);
}

static bool is_consistent(const struct info *info)
{
	for (size_t i = 0; i < ARRAY_LENGTH(texts); i++)
		if (texts[i].is_path && *text_at(info, i) && **text_at(info, i) != '/')
			return false;
	if (info->repository && !(info->target && info->git_dir))
		return false;
	return info->home ? name_is_valid(info->home) : !info->unsaved_home;
}

static int take_fields(const struct text_list *fields, struct info *info)
{
	if (fields->count == 0)
		return -EBADMSG;

	const char *version_text = environment_get(fields->items, VERSION_KEY);
	const char *created = environment_get(fields->items, "created");
	int version = version_text ? parse_index(version_text) : -1;

	if (version > INFO_VERSION)
		return -EPROTONOSUPPORT;
	if (version < 1 || !created || !text_equal(fields->items[fields->count - 1], LAST_FIELD))
		return -EBADMSG;
	for (size_t i = 0; i < ARRAY_LENGTH(texts); i++)
		*text_at(info, i) =
			text_copy_optional(environment_get(fields->items, texts[i].key));
	for (size_t i = 0; i < fields->count; i++)
		take_list_item(fields->items[i], info);
	info->named = environment_get(fields->items, "named") != NULL;
	info->created = strtoll(created, NULL, 10);
	return is_consistent(info) ? 0 : -EBADMSG;
}

static char *read_latest_command(struct host_fd sandbox, const struct info *info)
{
	scoped_fd file = HOST_FD_NONE;
	scoped_free char *text = NULL;

	if (host_fd_open_at(sandbox, COMMAND_NAME, O_RDONLY | O_NOFOLLOW | O_NONBLOCK, &file) ==
		    0 &&
	    host_fd_read_all(file, MOST_BYTES, &text) >= 0)
		return move_pointer(&text);
	return text_copy_optional(info->first_command);
}

int info_read(struct host_fd sandbox, struct info *out)
{
	scoped_fd file = HOST_FD_NONE;
	scoped_free char *bytes = NULL;
	scoped_list fields = {0};
	struct info info = {0};
	int err = host_fd_open_at(sandbox, FILE_NAME, O_RDONLY | O_NOFOLLOW | O_NONBLOCK, &file);
	ssize_t size = err < 0 ? err : host_fd_read_all(file, MOST_BYTES, &bytes);

	if (size < 0)
		return size == -EFBIG ? -EBADMSG : (int)size;
	for (const char *field = bytes; field < bytes + size; field += strlen(field) + 1)
		text_list_add(&fields, text_copy(field));
	err = take_fields(&fields, &info);
	if (err < 0) {
		info_free(&info);
		return err;
	}
	if (info.unsaved_home && faccessat(sandbox.raw, SAVED_NAME, F_OK, 0) == 0)
		text_replace(&info.unsaved_home, NULL);
	info.command = read_latest_command(sandbox, &info);
	info_free(out);
	*out = info;
	return 0;
}

static void put_field(struct wire_writer *out, const char *key, const char *value)
{
	if (value)
		wire_print(out, "%s=%s%c", key, value, '\0');
}

int info_write(struct host_fd sandbox, const struct info *info)
{
	scoped_writer out = {0};

	put_field(&out, VERSION_KEY, decimal(INFO_VERSION).text);
	put_field(&out, "created", decimal((uint64_t)info->created).text);
	for (size_t i = 0; i < ARRAY_LENGTH(texts); i++)
		put_field(&out, texts[i].key, *text_at(info, i));
	for (size_t i = 0; i < ARRAY_LENGTH(lists); i++)
		for (size_t j = 0; j < list_at(info, i)->count; j++)
			put_field(&out, lists[i].key, list_at(info, i)->items[j]);
	put_field(&out, "named", info->named ? "1" : NULL);
	wire_put_raw(&out, LAST_FIELD, sizeof(LAST_FIELD));
	if (info->unsaved_home && unlinkat(sandbox.raw, SAVED_NAME, 0) < 0 && errno != ENOENT)
		return last_error();
	if (out.failed)
		return -ENOMEM;
	return info->is_disposable ? file_replace(sandbox, FILE_NAME, out.data, out.size, false)
				   : layer_store_file(sandbox, FILE_NAME, out.data, out.size);
}

/* It has a file of its own, so that continuing a sandbox need not sync anything. */
int info_note_command(struct host_fd sandbox, struct info *info, const char *command)
{
	text_replace(&info->command, text_copy(command));
	if (info->first_command)
		return file_replace(sandbox, COMMAND_NAME, command, strlen(command), false);
	info->first_command = text_copy(command);
	return 0;
}

/* An empty file needs no sync. If it is lost, or cannot be made, a second save finds nothing. */
void info_note_home_saved(struct host_fd sandbox, struct info *info)
{
	scoped_fd file = HOST_FD_NONE;

	text_replace(&info->unsaved_home, NULL);
	host_fd_open_at(sandbox, SAVED_NAME, O_WRONLY | O_CREAT | O_NOFOLLOW, &file);
}

void info_free(struct info *info)
{
	free(info->command);
	for (size_t i = 0; i < ARRAY_LENGTH(texts); i++)
		free(*text_at(info, i));
	for (size_t i = 0; i < ARRAY_LENGTH(lists); i++)
		text_list_free(list_at(info, i));
	*info = (struct info){0};
}
