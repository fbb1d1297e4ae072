#include "policy/values.h"

#include <string.h>

#include "base/number.h"
#include "base/path.h"
#include "base/scoped.h"
#include "cli/duration.h"
#include "cli/size.h"
#include "policy/withhold/dotenv.h"
#include "protocol/narrowing.h"

/* Not deny-read, whose patterns start at the target. */
static const char *const path_settings[] = {
	"target",  "allow-read", "image",  "image-key", "image-signature", "allow-socket",
	"ca-file", "log",	 "report", "audit",	"keep-programs",   "core-dir",
};

bool setting_is_list(const struct setting *setting)
{
	return setting->kind == SETTING_LIST || setting->kind == SETTING_VARIABLES;
}

/* NULL if it is not set. */
static char *single_value(enum setting_kind kind, const void *field)
{
	if (kind == SETTING_FLAG)
		return *(const bool *)field ? text_copy("true") : NULL;
	if (kind == SETTING_TEXT || kind == SETTING_NAME)
		return text_copy_optional(*(char *const *)field);

	const uint64_t amount = *(const uint64_t *)field;

	if (amount == 0)
		return NULL;
	if (kind == SETTING_DURATION)
		return duration_format(amount);
	return kind == SETTING_SIZE ? size_format(amount) : text_copy(decimal(amount).text);
}

void setting_values(const struct setting *setting, const void *model, struct text_list *out)
{
	const void *field = (const char *)model + setting->offset;
	const struct text_list *list = field;

	if (setting_is_list(setting)) {
		for (size_t i = 0; i < list->count; i++)
			text_list_add(out, text_copy(list->items[i]));
		return;
	}

	char *value = single_value(setting->kind, field);

	if (value)
		text_list_add(out, value);
}

void setting_copy_all(const struct setting *table, const void *from, void *to)
{
	for (; table->name; table++) {
		const void *source = (const char *)from + table->offset;
		void *field = (char *)to + table->offset;

		if (setting_is_list(table)) {
			text_list_free(field);
			setting_values(table, from, field);
		} else if (table->kind == SETTING_TEXT || table->kind == SETTING_NAME) {
			text_replace(field, single_value(table->kind, source));
		} else {
			memcpy(field, source,
			       table->kind == SETTING_FLAG ? sizeof(bool) : sizeof(uint64_t));
		}
	}
}

const char *setting_path_in(const struct setting *setting, const char *value)
{
	const char *name = setting->name;

	for (size_t i = 0; i < ARRAY_LENGTH(path_settings); i++)
		if (text_equal(name, path_settings[i]))
			return value;
	if (text_equal(name, "allow-exec") || text_equal(name, "deny-exec"))
		return strchr(value, '/') ? value : NULL;
	if (text_equal(name, "dotenv"))
		return dotenv_mode_of(value) == DOTENV_FILE ? value : NULL;
	if (text_equal(name, "syscalls"))
		return narrowing_names_file(value) ? value : NULL;
	if (text_equal(name, "export") && strchr(value, ':'))
		return strrchr(value, ':') + 1;
	return NULL;
}

char *setting_anchor(const struct setting *setting, const char *value, const char *directory,
		     const char *home)
{
	const char *path = setting_path_in(setting, value);

	if (!path || !*path || *path == '/')
		return text_copy(value);

	const bool in_home = home && (text_equal(path, "~") || text_starts(path, "~/"));
	scoped_free char *whole =
		in_home ? text_format("%s%s", home, path + 1)
			: path_join(directory, path + (text_starts(path, "./") ? 2 : 0));

	return text_format("%.*s%s", (int)(path - value), value, whole);
}
