/* Named settings that fill the fields of a struct, whatever the names and values were read from. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/problem.h"

enum setting_kind {
	SETTING_FLAG,	   /* bool; takes no value */
	SETTING_LEVEL,	   /* unsigned: how often it was given; takes no value */
	SETTING_TEXT,	   /* char *, owned; the last value wins */
	SETTING_NAME,	   /* as text, of a sandbox or a home */
	SETTING_LIST,	   /* struct text_list; values add up */
	SETTING_VARIABLES, /* as a list, of NAME or NAME=VALUE */
	SETTING_DURATION,  /* uint64_t milliseconds, above zero */
	SETTING_SIZE,	   /* uint64_t bytes, above zero */
	SETTING_COUNT,	   /* uint64_t, above zero */
};

/* A table of these ends with a zeroed row. */
struct setting {
	const char *name;
	char letter; /* the short option, if any */
	enum setting_kind kind;
	size_t offset;		/* of the field */
	const char *value_name; /* in the help */
	const char *help;
};

static inline bool setting_takes_value(const struct setting *setting)
{
	return setting->kind != SETTING_FLAG && setting->kind != SETTING_LEVEL;
}

const struct setting *setting_find(const struct setting *table, const char *name);

/*
 * One table with the rows of both, which the caller frees. Either may be NULL. A name that both
 * have gets the meaning of the first.
 */
struct setting *settings_join(const struct setting *first, const struct setting *second);

/* Checks `value`, which is NULL for a flag, and stores a copy in `model`. */
int setting_apply(const struct setting *setting, void *model, const char *value,
		  struct problem *problem);

/* Frees what the settings of `table` have stored in `model`. */
void setting_free_all(const struct setting *table, void *model);
