#include "supervisor/guest/maps.h"
#include "arch/machine.h"

#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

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

	const unsigned major = (unsigned)strtoul(line, &line, 16);

	mapping->device = makedev(major, strtoul(line + 1, &line, 16));
	mapping->inode = strtoull(line, &line, 10);
	mapping->path = strchrnul(line, '/');
	return true;
}

int pagemap_read(struct task *task, uint64_t address, uint64_t out[PAGES_AT_ONCE])
{
	const size_t size = PAGES_AT_ONCE * sizeof(*out);
	scoped_fd pagemap = HOST_FD_NONE;
	const int err = task_open_proc(task, "pagemap", O_RDONLY, &pagemap);

	memset(out, 0, size);
	return err < 0 || pread(pagemap.raw, out, size,
				(off_t)(address / PAGE_BYTES * sizeof(*out))) < 0
		       ? -EAGAIN
		       : 0;
}
