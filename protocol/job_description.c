#include "protocol/job_description.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/wire.h"

static void copy_list(struct wire_reader *in, struct text_list *out)
{
	char *const *items = wire_get_list(in);

	for (size_t i = 0; !in->failed && items && items[i]; i++)
		text_list_add(out, text_copy(items[i]));
	free((void *)items);
}

void job_read_description(struct host_fd description, struct text_list *command,
			  struct text_list *variables)
{
	struct stat status;

	if (fstat(description.raw, &status) < 0)
		return;

	const size_t size = (size_t)status.st_size;
	uint8_t *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, description.raw, 0);

	if (bytes == MAP_FAILED)
		return;

	struct wire_reader in = {bytes, size, false};

	wire_get_string(&in); /* the directory */
	copy_list(&in, command);
	copy_list(&in, variables);
	munmap(bytes, size);
}
