/* The fields of an event. Anybody may have written it, so each can be missing or of any type. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

/* The field if it is a string, or else "". It is not safe to show. */
const char *field_text(const json_t *fields, const char *key);
/* The same for an element of a list. */
const char *field_word(const json_t *list, size_t index);
/* The field if it is an integer, or else 0. */
json_int_t field_number(const json_t *fields, const char *key);
bool field_is(const json_t *fields, const char *key, const char *text);
bool field_is_true(const json_t *fields, const char *key);

/* Whether the text is one of the words, which spaces divide. A word may start or end with a `*`. */
bool is_among(const char *text, const char *words);
