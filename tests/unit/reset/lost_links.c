#include "vfs/lower/lost_links.c"

#include "tests/unit/reset/reset.h"

void lost_links_reset(void)
{
	id_map_free(&lost_links);
}
