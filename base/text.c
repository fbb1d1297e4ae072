#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *must_have(void *allocated)
{
	if (!allocated) {
		(void)fputs("cordon: out of memory\n", stderr);
		abort();
	}
	return allocated;
}

char *text_copy(const char *text)
{
	return must_have(strdup(text));
}

char *text_format(const char *format, ...)
{
	char *text = NULL;
	va_list arguments;

	va_start(arguments, format);
	int length = vasprintf(&text, format, arguments);
	va_end(arguments);

	return must_have(length < 0 ? NULL : text);
}

void text_replace(char **slot, char *text)
{
	free(*slot);
	*slot = text;
}

void text_list_add(struct text_list *list, char *item)
{
	list->items = must_have(reallocarray(list->items, list->count + 2, sizeof(char *)));
	list->items[list->count++] = item;
	list->items[list->count] = NULL;
}

void text_list_add_once(struct text_list *list, const char *item)
{
	if (!text_list_has(list, item))
		text_list_add(list, text_copy(item));
}

bool text_list_has(const struct text_list *list, const char *item)
{
	for (size_t i = 0; i < list->count; i++)
		if (text_equal(list->items[i], item))
			return true;
	return false;
}

void text_list_free(struct text_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		free(list->items[i]);
	free(list->items);
	*list = (struct text_list){0};
}
