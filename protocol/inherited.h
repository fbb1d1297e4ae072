/* A standard stream that guests inherit, as the launcher describes it. */
#pragma once

#include "base/id_map.h"

enum {
	INHERITED_COUNT = 3 /* each has its index as its number, in the supervisor too */
};

struct inherited {
	struct file_id file;
	int flags; /* as F_GETFL gives them */
};
