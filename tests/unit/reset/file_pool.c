#include "vfs/overlay/file_pool.c"

#include "tests/unit/reset/reset.h"

void file_pool_reset(void)
{
	file_pool_stop();
	pool.requests = 0;
}
