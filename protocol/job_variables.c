#include "protocol/job_variables.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/wire.h"

void job_read_variables(struct host_fd description, struct text_list *out)
{
	struct stat status;

	if (fstat(description.raw, &status) < 0)
		return;

	const size_t size = (size_t)status.st_size;
	uint8_t *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, description.raw, 0);

	if (bytes == MAP_FAILED)
		return;

	struct wire_reader in = {bytes, size, false};

	wire_get_string(&in);		  /* the directory */
	free((void *)wire_get_list(&in)); /* the arguments */

	char *const *variables = wire_get_list(&in);

	for (size_t i = 0; !in.failed && variables && variables[i]; i++)
		text_list_add(out, text_copy(variables[i]));
	free((void *)variables);
	munmap(bytes, size);
}
