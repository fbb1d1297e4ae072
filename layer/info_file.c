#include "layer/info_file.h"

#include <unistd.h>

#include "base/replace.h"
#include "layer/journal.h"

int layer_store_file(struct host_fd sandbox, const char *name, const void *data, size_t size)
{
	return file_replace(sandbox, name, data, size,
			    faccessat(sandbox.raw, JOURNAL_NAME, F_OK, 0) == 0);
}
