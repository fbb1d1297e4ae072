#include "supervisor/guest/maps.h"

#include <string.h>

struct mapping mappings_open(struct task *task)
{
	char *text = NULL;

	task_read_proc(task, "maps", &text);
	return (struct mapping){.text = text, .rest = text};
}

/* The kernel writes each line as "START-END PERMISSIONS OFFSET DEVICE INODE PATH"; see proc(5). */
bool mappings_advance(struct mapping *mapping)
{
	char *line = strsep(&mapping->rest, "\n");

	if (!line || !*line)
		return false;
	mapping->start = strtoull(line, &line, 16);
	mapping->end = strtoull(line + 1, &line, 16);
	mapping->permissions = line + 1;
	mapping->offset = strtoull(line + strlen(" rwxp"), &line, 16);
	mapping->inode = strtoull(strchrnul(line + 1, ' '), &line, 10);
	mapping->path = strchrnul(line, '/');
	return true;
}
