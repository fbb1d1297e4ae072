#include "launcher/commands/table.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/escape.h"
#include "cli/say.h"

enum {
	MOST_COLUMNS = 8
};

void table_add_row(struct table *table, const char *const *cells)
{
	for (table->columns = 0; cells[table->columns]; table->columns++)
		text_list_add(&table->cells, escape_text(cells[table->columns]));
}

void table_print(const struct table *table)
{
	size_t widths[MOST_COLUMNS] = {0};

	if (table->cells.count <= table->columns || table->columns == 0)
		return;
	for (size_t i = 0; i < table->cells.count; i++)
		widths[i % table->columns] =
			MAX(widths[i % table->columns], strlen(table->cells.items[i]));
	for (size_t i = 0; i < table->cells.count; i++) {
		if ((i + 1) % table->columns == 0)
			printf("%s\n", table->cells.items[i]);
		else
			printf("%-*s  ", (int)widths[i % table->columns], table->cells.items[i]);
	}
	fflush(stdout);
	for (size_t i = 0; i < table->notes.count; i++)
		say("%s", table->notes.items[i]);
}

void table_free(struct table *table)
{
	text_list_free(&table->cells);
	text_list_free(&table->notes);
}

char *table_describe_age(time_t then)
{
	long long minutes = (time(NULL) - then) / 60;

	if (minutes < 1)
		return text_copy("now");
	if (minutes < 60)
		return text_format("%lldm ago", minutes);
	if (minutes < 48 * 60)
		return text_format("%lldh ago", minutes / 60);
	return text_format("%lldd ago", minutes / (24 * 60));
}
