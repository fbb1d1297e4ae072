#include "base/mappings.h"

#include <string.h>
#include <sys/sysmacros.h>

/* The kernel writes each line as "START-END PERMISSIONS OFFSET DEVICE INODE PATH"; see proc(5). */
bool mappings_advance(struct mapping *mapping)
{
	if (!mapping->rest)
		mapping->rest = mapping->text;

	char *line = strsep(&mapping->rest, "\n");

	if (!mapping->rest)
		return false;
	mapping->start = strtoull(line, &line, 16);
	mapping->end = strtoull(line + 1, &line, 16);
	mapping->permissions = line + 1;
	mapping->offset = strtoull(line + strlen(" rwxp"), &line, 16);

	const unsigned major = (unsigned)strtoul(line, &line, 16);

	mapping->device = makedev(major, strtoul(line + 1, &line, 16));
	mapping->inode = strtoull(line, &line, 10);
	mapping->path = strchrnul(line, '/');
	return true;
}
