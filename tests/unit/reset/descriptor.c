#include "vfs/tree/descriptor.c"

#include "tests/unit/reset/reset.h"

void identities_reset(void)
{
	id_map_free(&identities.files);
	id_map_free(&identities.stand_ins);
}
