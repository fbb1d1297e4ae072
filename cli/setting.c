#include "cli/setting.h"

#include <errno.h>
#include <stdlib.h>

#include "base/number.h"
#include "base/text.h"
#include "cli/duration.h"
#include "cli/name.h"
#include "cli/size.h"

const struct setting *setting_find(const struct setting *table, const char *name)
{
	for (; table->name; table++)
		if (text_equal(table->name, name))
			return table;
	return NULL;
}

static size_t count_rows(const struct setting *table)
{
	size_t count = 0;

	while (table && table[count].name)
		count++;
	return count;
}

struct setting *settings_join(const struct setting *first, const struct setting *second)
{
	struct setting *table =
		must_have(calloc(count_rows(first) + count_rows(second) + 1, sizeof(*table)));
	size_t rows = 0;

	for (; first && first->name; first++)
		table[rows++] = *first;
	for (; second && second->name; second++)
		if (!setting_find(table, second->name))
			table[rows++] = *second;
	return table;
}

static int apply_duration(const struct setting *setting, uint64_t *field, const char *value,
			  struct problem *problem)
{
	uint64_t milliseconds = 0;
	int err = duration_parse(value, &milliseconds);

	if (err == -ERANGE)
		return problem_set(problem, err, "--%s '%s' is too long; leave it out for no limit",
				   setting->name, value);
	if (err < 0)
		return problem_set(
			problem, err,
			"--%s '%s' is not a duration; write 90, 1.5s, 500ms, 10m or 1h30m",
			setting->name, value);
	if (milliseconds == 0)
		return problem_set(problem, -EINVAL,
				   "--%s must be above zero; leave it out for no limit",
				   setting->name);
	*field = milliseconds;
	return 0;
}

static int apply_size(const struct setting *setting, uint64_t *field, const char *value,
		      struct problem *problem)
{
	uint64_t bytes = 0;
	int err = size_parse(value, &bytes);

	if (err == -ERANGE)
		return problem_set(problem, err, "--%s '%s' is too large; write at most 1024P",
				   setting->name, value);
	if (err < 0 || bytes == 0)
		return problem_set(
			problem, -EINVAL,
			"--%s '%s' is not a size above zero; write 4096, 512K, 1.5G or 4GiB",
			setting->name, value);
	*field = bytes;
	return 0;
}

static int apply_count(const struct setting *setting, uint64_t *field, const char *value,
		       struct problem *problem)
{
	const int count = parse_index(value);

	if (count <= 0)
		return problem_set(problem, -EINVAL,
				   "--%s '%s' is not a count; write a whole number above zero, in "
				   "digits alone",
				   setting->name, value);
	*field = (uint64_t)count;
	return 0;
}

int setting_apply(const struct setting *setting, void *model, const char *value,
		  struct problem *problem)
{
	void *field = (char *)model + setting->offset;

	if (setting->kind == SETTING_FLAG) {
		*(bool *)field = true;
		return 0;
	}
	if (setting->kind == SETTING_LEVEL) {
		++*(unsigned *)field;
		return 0;
	}
	/* An unset shell variable must not pass for the current directory. */
	if (!*value)
		return problem_set(problem, -EINVAL, "--%s has an empty value; write --%s %s",
				   setting->name, setting->name, setting->value_name);
	if (setting->kind == SETTING_VARIABLES && *value == '=')
		return problem_set(problem, -EINVAL, "--%s names no variable; write --%s %s",
				   setting->name, setting->name, setting->value_name);
	if (setting->kind == SETTING_DURATION)
		return apply_duration(setting, field, value, problem);
	if (setting->kind == SETTING_SIZE)
		return apply_size(setting, field, value, problem);
	if (setting->kind == SETTING_COUNT)
		return apply_count(setting, field, value, problem);
	if (setting->kind == SETTING_NAME && !name_is_valid(value))
		return problem_set(problem, -EINVAL, "--%s '%s' is not a name; use " NAME_RULE,
				   setting->name, value);
	if (setting->kind == SETTING_TEXT || setting->kind == SETTING_NAME)
		text_replace(field, text_copy(value));
	else
		text_list_add(field, text_copy(value));
	return 0;
}

void setting_free_all(const struct setting *table, void *model)
{
	for (; table->name; table++) {
		void *field = (char *)model + table->offset;

		if (table->kind == SETTING_TEXT || table->kind == SETTING_NAME)
			text_replace(field, NULL);
		else if (table->kind == SETTING_LIST || table->kind == SETTING_VARIABLES)
			text_list_free(field);
		else if (table->kind == SETTING_LEVEL)
			*(unsigned *)field = 0;
	}
}
