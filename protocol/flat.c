#include "protocol/flat.h"

#include <string.h>

#include "base/scoped.h"

/* Above the 6 MiB of arguments and environment that Linux gives the launcher, with their table. */
enum {
	FLAT_LIMIT = 64 << 20
};

int flat_read(struct host_fd file, size_t root_size, void **root)
{
	scoped_free char *bytes = NULL;
	const ssize_t size = host_fd_read_all(file, FLAT_LIMIT, &bytes);
	const struct flat_header *header = (const void *)bytes;

	if (size < 0)
		return (int)size;
	if ((size_t)size < sizeof(*header) + root_size ||
	    strcmp(header->version, CORDON_VERSION) != 0 || header->root_size != root_size)
		return -EPROTONOSUPPORT;
	for (uint64_t at = header->table; at < (uint64_t)size; at += sizeof(uint64_t))
		*(uintptr_t *)(bytes + *(const uint64_t *)(bytes + at)) += (uintptr_t)bytes;
	*root = (char *)move_pointer(&bytes) + sizeof(*header);
	return 0;
}
