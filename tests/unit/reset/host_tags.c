#include "vfs/overlay/host_tags.c"

#include "tests/unit/reset/reset.h"

void host_tags_reset(void)
{
	while (host_tags.count > 0)
		host_fd_close(&host_tags.items[--host_tags.count].duplicate);
}
