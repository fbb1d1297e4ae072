#include "vfs/tree/host.c"

#include "tests/unit/reset/reset.h"

void host_reset(void)
{
	host_fd_close(&own_descriptors);
}
