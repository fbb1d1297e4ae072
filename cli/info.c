#include "cli/info.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "base/number.h"
#include "base/scoped.h"
#include "base/text.h"
#include "base/wire.h"
#include "policy/environment.h"

#define FILE_NAME "info"
#define NEW_NAME "info.new"
#define VERSION_KEY "cordon-sandbox"
#define LAST_FIELD "end"

enum {
	INFO_VERSION = 1,
	MOST_BYTES = 1 << 20,
};

static char *copy_field(const struct text_list *fields, const char *key)
{
	return text_copy_optional(environment_get(fields->items, key));
}

static bool is_absent_or_absolute(const char *path)
{
	return !path || *path == '/';
}

static int take_fields(const struct text_list *fields, struct info *info)
{
	const char *version_text = environment_get(fields->items, VERSION_KEY);
	const char *created = environment_get(fields->items, "created");
	int version = version_text ? parse_index(version_text) : -1;

	if (version > INFO_VERSION)
		return -EPROTONOSUPPORT;
	if (version < 1 || !created || !text_equal(fields->items[fields->count - 1], LAST_FIELD))
		return -EBADMSG;
	info->target = copy_field(fields, "target");
	info->repository = copy_field(fields, "repository");
	info->git_dir = copy_field(fields, "git_dir");
	info->command = copy_field(fields, "command");
	info->named = environment_get(fields->items, "named") != NULL;
	info->created = strtoll(created, NULL, 10);
	if (!is_absent_or_absolute(info->target) || !is_absent_or_absolute(info->repository) ||
	    (info->repository && !(info->target && info->git_dir)))
		return -EBADMSG;
	return 0;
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
	scoped_fd file = HOST_FD_NONE;

	put_field(&out, VERSION_KEY, decimal(INFO_VERSION).text);
	put_field(&out, "created", decimal((uint64_t)info->created).text);
	put_field(&out, "target", info->target);
	put_field(&out, "repository", info->repository);
	put_field(&out, "git_dir", info->git_dir);
	put_field(&out, "command", info->command);
	put_field(&out, "named", info->named ? "1" : NULL);
	wire_put_raw(&out, LAST_FIELD, sizeof(LAST_FIELD));
	if (out.failed)
		return -ENOMEM;

	int err = host_fd_open_at(sandbox, NEW_NAME, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW,
				  &file);

	if (err == 0)
		err = host_fd_write_all(file, out.data, out.size);
	return err < 0 ? err
		       : (int)checked(renameat(sandbox.raw, NEW_NAME, sandbox.raw, FILE_NAME));
}

void info_free(struct info *info)
{
	free(info->target);
	free(info->repository);
	free(info->git_dir);
	free(info->command);
	*info = (struct info){0};
}
