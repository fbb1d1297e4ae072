#include "vfs/overlay/stand_ins.c"

#include "tests/unit/reset/reset.h"

void stand_ins_reset(void)
{
	vector_for_each(stand_in, &pool.all) {
		vfs_free((*stand_in)->listing);
		vfs_free(*stand_in);
	}
	vector_clear(&pool.all);
	pool.next = pool.found_this_round = pool.may_add = 0;
}
