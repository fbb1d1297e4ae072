#include "base/proc_stat.h"

#include <stdlib.h>
#include <string.h>

const char *proc_stat_field(const char *text, int field)
{
	/* The second field is the name, which a process chooses, spaces and brackets included. */
	const char *at = strrchr(text, ')');

	for (int passed = 2; at && passed < field; passed++)
		at = strchr(at + 1, ' ');
	return at ? at + 1 : "";
}

uint64_t proc_stat_number(const char *text, int field)
{
	return strtoull(proc_stat_field(text, field), NULL, 10);
}

uint64_t proc_labelled_number(const char *text, const char *label, int base)
{
	const char *found = strstr(text, label);

	return found ? strtoull(found + strlen(label), NULL, base) : 0;
}
