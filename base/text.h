/*
 * Strings for programs that act for the operator. Running out of memory ends the program, so the
 * supervisor, where a guest chooses the sizes, only compares.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Owns its items. Starts zeroed; once it has an item, a NULL follows the last. */
struct text_list {
	char **items;
	size_t count;
};

#define scoped_list __attribute__((cleanup(text_list_free))) struct text_list

/* Returns what an allocator returned, unless that is NULL. */
__attribute__((returns_nonnull)) void *must_have(void *allocated);

__attribute__((returns_nonnull)) char *text_copy(const char *text);
__attribute__((format(printf, 1, 2), returns_nonnull)) char *text_format(const char *format, ...);

static inline char *text_copy_optional(const char *text)
{
	return text ? text_copy(text) : NULL;
}

/* Frees what `slot` holds, and takes ownership of `text`. */
void text_replace(char **slot, char *text);

bool text_equal(const char *left, const char *right);
bool text_starts(const char *text, const char *prefix);

/* Takes ownership of `item`. */
void text_list_add(struct text_list *list, char *item);
/* Adds a copy, unless the list has that text. */
void text_list_add_once(struct text_list *list, const char *item);
bool text_list_has(const struct text_list *list, const char *item);
void text_list_free(struct text_list *list);
