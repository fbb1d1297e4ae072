#include "vfs/overlay/quota.c"

#include "tests/unit/reset/reset.h"

void quota_reset(void)
{
	for (size_t i = 0; i < quota.charges.capacity; i++)
		free(quota.charges.slots[i].value);
	id_map_free(&quota.charges);
	vector_clear(&quota.growing);
}
