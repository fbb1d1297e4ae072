#include "vfs/overlay/orphans.c"

#include "tests/unit/reset/reset.h"

void orphans_reset(void)
{
	orphans.first = NULL;
}
