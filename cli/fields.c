#include "cli/fields.h"

#include <string.h>

#include "base/text.h"

const char *field_text(const json_t *fields, const char *key)
{
	return json_string_value(json_object_get(fields, key)) ?: "";
}

const char *field_word(const json_t *list, size_t index)
{
	return json_string_value(json_array_get(list, index)) ?: "";
}

json_int_t field_number(const json_t *fields, const char *key)
{
	return json_integer_value(json_object_get(fields, key));
}

bool field_is(const json_t *fields, const char *key, const char *text)
{
	return text_equal(field_text(fields, key), text);
}

bool field_is_true(const json_t *fields, const char *key)
{
	return json_is_true(json_object_get(fields, key));
}

static bool matches(const char *text, size_t length, const char *word, size_t size)
{
	if (word[0] == '*')
		return length >= size - 1 &&
		       memcmp(text + length - (size - 1), word + 1, size - 1) == 0;
	if (word[size - 1] == '*')
		return strncmp(text, word, size - 1) == 0;
	return length == size && memcmp(text, word, size) == 0;
}

bool is_among(const char *text, const char *words)
{
	const size_t length = strlen(text);

	while (*words) {
		const size_t size = strcspn(words, " ");

		if (matches(text, length, words, size))
			return true;
		words += size + strspn(words + size, " ");
	}
	return false;
}
