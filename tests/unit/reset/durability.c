#include "vfs/overlay/durability.c"

#include "tests/unit/reset/reset.h"

void durability_reset(void)
{
	vector_clear(&unsynced.expected);
	vector_clear(&unsynced.removed);
	unsynced = (struct unsynced){0};
}
