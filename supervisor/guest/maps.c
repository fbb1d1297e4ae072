#include "supervisor/guest/maps.h"
#include "arch/machine.h"

#include <string.h>
#include <unistd.h>

char *mappings_text(struct task *task)
{
	char *text = NULL;

	task_read_proc(task, "maps", &text);
	return text;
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
