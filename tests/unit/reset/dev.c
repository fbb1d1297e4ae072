#include "vfs/dev/dev.c"

#include "tests/unit/reset/reset.h"

void dev_reset(void)
{
	host_fd_close(&terminals.open_slaves);
	while (terminals.count > 0)
		host_pin_close(&terminals.list[--terminals.count].slave);
}
