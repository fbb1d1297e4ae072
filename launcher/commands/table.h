/* A table for people, with its columns aligned. */
#pragma once

#include <time.h>

#include "base/text.h"

/* Starts zeroed. */
struct table {
	size_t columns;
	struct text_list cells; /* row after row */
	struct text_list notes; /* for standard error, after the table */
};

#define scoped_table __attribute__((cleanup(table_free))) struct table

/* `cells` ends with NULL. The first row is the heading. */
void table_add_row(struct table *table, const char *const *cells);
/* A heading alone is left out. */
void table_print(const struct table *table);
void table_free(struct table *table);

/* Such as "2h ago". The caller frees it. */
char *table_describe_age(time_t then);
