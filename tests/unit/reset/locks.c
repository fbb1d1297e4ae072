#include "vfs/locks/locks.c"

#include "tests/unit/reset/reset.h"

void locks_reset(void)
{
	while (locks.all)
		drop(&locks.all);
	drop_waiters(true);
	mirrors_retain(is_locked);
	locks.next_tick = 0;
}
