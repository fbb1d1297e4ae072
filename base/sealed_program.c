#include "base/sealed_program.h"

#include <sys/mman.h>

/* Debian 12's headers lack it. */
#ifndef MFD_EXEC
#define MFD_EXEC 0x10U
#endif

int sealed_program_create(const char *name, const void *bytes, size_t size, struct host_fd *out)
{
	const int err = host_fd_sealed(name, MFD_EXEC, bytes, size, out);

	/* Before Linux 6.3 there is no such flag, and every memfd is executable. */
	return err == -EINVAL ? host_fd_sealed(name, 0, bytes, size, out) : err;
}
