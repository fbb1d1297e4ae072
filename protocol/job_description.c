#include "protocol/job_description.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/scoped.h"
#include "base/wire.h"
#include "protocol/flat.h"
#include "protocol/job.h"

enum {
	DESCRIPTION_LIMIT = 32 << 20
};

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

int job_flatten_description(struct host_fd description, struct host_fd *out)
{
	scoped_free char *bytes = NULL;
	const ssize_t size = host_fd_read_all(description, DESCRIPTION_LIMIT, &bytes);
	struct wire_reader in = {(const uint8_t *)bytes, size < 0 ? 0 : (size_t)size, false};
	const char *directory = wire_get_string(&in);
	scoped_free char *const *argv = wire_get_list(&in);
	scoped_free char *const *variables = wire_get_list(&in);

	if (in.failed || !argv[0])
		return -E2BIG;

	struct flat flat = flat_begin(&(struct job_command){0}, sizeof(struct job_command));

	flat_put_string(&flat, FLAT_ROOT(struct job_command, directory), directory);
	flat_put_list(&flat, FLAT_ROOT(struct job_command, argv), argv);
	flat_put_list(&flat, FLAT_ROOT(struct job_command, variables), variables);
	return flat_seal(&flat, "cordon-job", out);
}
